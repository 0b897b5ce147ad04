"""Hearing `~/estop` as surely as each of its publishers allows, and noticing when one is gone."""

import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from rclpy.node import Node
from std_msgs.msg import Bool

from so101_governor.ros.endpoints import subscribe
from so101_governor.ros.messages import LATEST, RELIABLE, hears_everyone

TOPIC = "~/estop"
# Room for all that a button sends while this process is paused, so that a short press is kept.
QUEUE = 1000
# A button that was pressed before we started may be discovered after the leader and the follower:
# a process that misses our arrival shows itself with its next announcement, and Fast DDS makes one
# every 3 s. So nothing moves for that long, unless a button is heard.
ANNOUNCEMENT_TIME = 3.5  # s
# Nor for this long after the follower is found, in case all of discovery is slow,
DISCOVERY_LAG = 1.0  # s
# unless that is so late that the follower has only just been started.
DISCOVERY_TIME = 7.0  # s
STARTING = f"starting: listening for a stop on {TOPIC}"
# A killed process stays in the graph for many seconds. A button that has repeated itself this often
# is taken for gone sooner: after three of its longest pauses, but not within the least silence.
HEARTBEATS = 5
LEAST_SILENCE = 1.0  # s


class EstopListener:
    """Listens in four ways at once, as no one subscription hears every press in time.

    - Best-effort, which matches every publisher, with a long queue that keeps a short press.
    - The same with the newest value alone, so that a press does not wait in that queue.
    - Reliably, since best-effort can lose the first message of a publisher that has just appeared.
    - Latched, for a press from before we started. This is added only once such a publisher is
      seen, or every other one would log that its messages will not arrive.

    Args:
        report: Called with each value.
        lost: Called when a button vanishes.
    """

    def __init__(
        self, node: Node, report: Callable[[bool], object], lost: Callable[[], object]
    ) -> None:
        self._node = node
        self._report = report
        self._lost = lost
        self._topic = node.resolve_topic_name(TOPIC)
        subscribe(node, Bool, TOPIC, self._hear_heartbeat, hears_everyone(QUEUE))
        subscribe(node, Bool, TOPIC, self._hear, hears_everyone(1))
        subscribe(node, Bool, TOPIC, self._hear, RELIABLE)
        self._latched = self._heard = False
        self._buttons = 0
        self._heartbeats: deque[float] = deque(maxlen=HEARTBEATS)
        self._uptime = self._since_found = 0.0
        self.starting = True
        """Whether a stop from before this node started may yet arrive."""

    def poll(self, period: float, follower_found: bool, dozed: bool) -> None:
        """Look at the buttons. Time goes by these calls, so that a pause of ours cuts no wait.

        A latching button that came while the node `dozed` is waited for, as at the start.
        """
        buttons = self._node.get_publishers_info_by_topic(self._topic)
        offers = {(b.qos_profile.reliability, b.qos_profile.durability) for b in buttons}
        if not self._latched and (LATEST.reliability, LATEST.durability) in offers:
            subscribe(self._node, Bool, TOPIC, self._hear, LATEST)
            self._latched, self._heard = True, False
            if dozed:
                self.starting, self._uptime = True, 0.0
        if len(buttons) < self._buttons or self._fell_silent():
            self._heartbeats.clear()
            self._lost()
        self._buttons = len(buttons)
        self._uptime += period
        self._since_found += period * follower_found
        lagging = self._since_found < DISCOVERY_LAG and self._uptime < DISCOVERY_TIME
        self.starting &= lagging or (self._uptime < ANNOUNCEMENT_TIME and not self._heard)

    def _fell_silent(self) -> bool:
        beats = self._heartbeats
        if len(beats) < HEARTBEATS:
            return False
        longest = max(after - before for before, after in pairwise(beats))
        return time.monotonic() - beats[-1] > max(3 * longest, LEAST_SILENCE)

    def _hear_heartbeat(self, message: Bool) -> None:
        if message.data:
            self._heartbeats.clear()
        else:
            self._heartbeats.append(time.monotonic())
        self._hear(message)

    def _hear(self, message: Bool) -> None:
        self._heard, self._buttons = True, max(self._buttons, 1)
        self._report(bool(message.data))
