"""What the node holds in order to leave records."""

from typing import Any

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision


class RecordKeeper:
    """Takes the node's decisions. It writes nothing yet."""

    def __init__(self, config: Config, node_name: str) -> None:
        self.problem = ""

    def add(self, topic: str, message: Any, decision: Decision, now: float) -> None:
        """Note one decision, and the message that it answers."""

    def poll(self, now: float) -> None:
        """Hand over what was noted."""

    def close(self) -> None:
        """Finish."""
