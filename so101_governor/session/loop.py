"""The loop around a `Governor`, as the node, replay and the LeRobot plug-in all run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from so101_governor.core.decision import Decision
from so101_governor.core.governor import Governor
from so101_governor.session.session import Session


@dataclass
class Loop:
    """Calls the governor on a clock, sends each command, and only then keeps the books.

    A front end hands it messages and requests, and calls `tick` by `governor.next_tick`.

    Attributes:
        governor: Who decides.
        clock: The receiver's clock, in seconds.
        outputs: Each gets every decision and its time, in this order. The arm comes first.
        session: The counts, log and records, if any are kept.
        sense: Called before each tick, for a front end that has to fetch what it knows of the arm.
    """

    governor: Governor
    clock: Callable[[], float]
    outputs: Sequence[Callable[[Decision, float], None]]
    session: Session | None = None
    sense: Callable[[], object] = lambda: None

    def call(
        self, entry: Callable[..., Decision], *arguments: Any, topic: str = "", message: Any = None
    ) -> Decision:
        """Call `entry` with `arguments` and the time, and `act` on its decision."""
        now = self.clock()
        return self.act(entry(*arguments, now), now, topic, message)

    def act(self, decision: Decision, now: float, topic: str = "", message: Any = None) -> Decision:
        """Pass on a decision. `topic` and `message` are as for `Session.add`."""
        for output in self.outputs:
            output(decision, now)
        if self.session:
            self.session.add(decision, now, topic, message)
        return decision

    def tick(self) -> Decision:
        """Let time pass. A tick that comes early does no harm."""
        self.sense()
        return self.call(self.governor.tick)
