"""Hearing `~/estop` as surely as each of its publishers allows, and noticing when one is gone."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Bool

from so101_governor.ros.buttons import LOSS, Buttons, Publisher
from so101_governor.ros.messages import LATEST, RELIABLE, Info, hears_everyone, subscribe, with_info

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
OLD_RELEASE = 5.0  # s; a release that seems older than that has met a step of our clock
STARTING = f"starting: listening for a stop on {TOPIC}"
Report = Callable[[bool], object]
Stop = Callable[[str], object]


class EstopListener:
    """Listens in four ways at once, as no one subscription hears every press in time.

    - Best-effort, which matches every publisher, with a long queue that keeps a short press.
    - The same with the newest value alone, so that a press does not wait in that queue.
    - Reliably, since best-effort can lose the first message of a publisher that has just appeared.
    - Latched, for a press from before we started. This is added only once such a publisher is
      seen, or every other one would log that its messages will not arrive.

    `report` gets each value, and `stop` the cause when a button vanishes or a press may have been
    missed. A button is `expected` if there was one when the last process crashed.
    """

    def __init__(self, node: Node, report: Report, stop: Stop, expected: bool) -> None:
        self.starting = True  # while a stop from before this node started may yet arrive
        self._node, self._report, self._stop, self._expected = node, report, stop, expected
        self._topic = node.resolve_topic_name(TOPIC)
        subscribe(node, Bool, TOPIC, with_info(self._hear_in_order), hears_everyone(QUEUE))
        subscribe(node, Bool, TOPIC, with_info(self._hear), hears_everyone(1))
        subscribe(node, Bool, TOPIC, with_info(self._hear), RELIABLE)
        self._latched = self._heard = self._held = False
        self._buttons, self._pressed_at = Buttons(), 0
        self._uptime = self._since_found = 0.0
        self._idle: float | None = None

    @property
    def has_button(self) -> bool:
        """Whether there is a button, or one is still expected."""
        return self._expected or self._buttons.present

    def poll(self, period: float, follower_found: bool, required: bool) -> None:
        """Look at the buttons. Time goes by these calls, so that a pause of ours cuts no wait."""
        publishers = list(map(_publisher, self._node.get_publishers_info_by_topic(self._topic)))
        if not self._latched and any(each.latches for each in publishers):
            subscribe(self._node, Bool, TOPIC, with_info(self._hear), LATEST)
            self._latched, self._heard = True, False
        # Our own work is no pause, since the middleware goes on receiving meanwhile.
        before, self._idle = self._idle, time.monotonic() - time.thread_time()
        pause = 0.0 if before is None else self._idle - before - period
        if cause := self._buttons.look(publishers, period, pause, required):
            self._stop(cause)
        self._uptime += period
        self._since_found += period * follower_found
        lagging = self._since_found < DISCOVERY_LAG and self._uptime < DISCOVERY_TIME
        self.starting &= lagging or (self._uptime < ANNOUNCEMENT_TIME and not self._heard)
        if self._expected and not self.starting:
            self._expected = False
            if not publishers:
                self._stop(LOSS)

    def _hear_in_order(self, message: Bool, info: Info) -> None:
        self._buttons.count(bool(message.data), info.get("publication_sequence_number"))
        if message.data or not self._held:
            self._take(bool(message.data))

    def _hear(self, message: Bool, info: Info) -> None:
        """No queue's old release may allow a reset while a newer press is known."""
        arrival = info.get("received_timestamp") or 0
        if message.data or not 0 < self._pressed_at - arrival < 1e9 * OLD_RELEASE:
            self._held = bool(message.data)
            self._take(self._held)
        if message.data:
            self._pressed_at = max(self._pressed_at, arrival)

    def _take(self, pressed: bool) -> None:
        self._heard = True
        self._buttons.hear()
        self._report(pressed)


def _publisher(info: Any) -> Publisher:
    offer = info.qos_profile.reliability, info.qos_profile.durability
    latches = offer == (LATEST.reliability, LATEST.durability)
    return Publisher(bytes(info.endpoint_gid), info.node_name.startswith("_"), latches)
