"""A layer: the parameter values that the files imply, and the warnings about them."""

from dataclasses import dataclass, field
from typing import Any

from so101_governor.core.settings import NO_LIMIT

LIMITS = ("min_position", "max_position")


@dataclass
class Layer:
    """Values by full parameter name. Explicit parameters replace them one by one."""

    values: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def set_limit(self, joint: str, end: str, limit: float) -> None:
        """Set one of a joint's `LIMITS` to the nearest value that a parameter can hold."""
        self.values[f"joint.{joint}.{end}"] = max(-NO_LIMIT, min(limit, NO_LIMIT))
