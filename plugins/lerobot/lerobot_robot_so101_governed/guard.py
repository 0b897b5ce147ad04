"""Runs the governed arms of one robot: its clock, its waits, and a thread for the quiet times.

LeRobot has one blocking loop and no timer. Whenever that loop is away, between two episodes or
after a script's only action, the thread measures the arms and carries their moves on.
"""

import math
import queue
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import permutations
from typing import Any

from lerobot.robots import Robot

from lerobot_robot_so101_governed.arm import FOLLOWS, Arm
from lerobot_robot_so101_governed.bus import is_powered
from lerobot_robot_so101_governed.config import GuardOptions
from lerobot_robot_so101_governed.controls import Controls, Job
from lerobot_robot_so101_governed.episodes import Episodes, Step
from lerobot_robot_so101_governed.health import Alarm, Danger, poll_pause
from lerobot_robot_so101_governed.hooks import running_command
from lerobot_robot_so101_governed.live_view import LiveView
from lerobot_robot_so101_governed.terminal import Voice, logger
from so101_governor import Decision, Governor, Reason, State

# Nobody is there in these to bring a source back, or to press a key.
UNATTENDED_COMMANDS = ("rollout", "replay")
PERIOD = 0.02  # s between two rounds of the thread, or of a wait
# The governor's clock stands while this process does, as when it encodes a video. Nobody asked the
# servos for anything in that time, so it is no loss of feedback.
MAX_CLOCK_STEP = 0.2  # s
# For how long a far target must be steady to be approached unasked.
STEADY_TIME = 0.3  # s
# Long enough to plug a cable back in. A wait of under three frames is not worth a word.
BUS_PATIENCE, HICCUP = 10.0, 0.1  # s
# A reading that the governor doubts is taken this often. If it stays, it is what the servos say.
SECOND_OPINIONS = 3
# For how long an operator may answer a heat alarm, before the arm goes to rest.
ANSWER_TIME = 10.0  # s
# Longer than any move takes under the slow profile.
MAX_MOVE_TIME = 60.0  # s
# At the end, a script's last action gets this long before the arm folds.
LAST_MOVE_TIME = 3.0  # s
# A loaded servo rests up to 0.12 rad short of its goal.
ARRIVED = 0.15  # rad
# The servos get this long to catch up with the end of a move.
SETTLING_TIME = 0.5  # s
# The records' writer has a low priority, and a policy or an encoder may have all the cores.
RECORDS_PATIENCE = 30.0  # s
# An approach waits these out.
PASSING = (Reason.NO_FEEDBACK, Reason.DOUBT, Reason.UNSETTLED)


class ServoAlarmError(RuntimeError):
    """Ends a run that nobody watches, because a servo is too hot or has lost its sensor."""


class Guard:
    """Guards connected followers.

    Args:
        followers: By the prefix of their keys.
        options: The robot's.
        files: The governors' parameter files.
        holding: The prefixes of the arms that an earlier program left with their torque on.
    """

    def __init__(
        self,
        followers: Mapping[str, Robot],
        options: GuardOptions,
        files: Sequence[str],
        holding: Collection[str] = (),
    ) -> None:
        self._command, self._monitors = running_command(), options.monitor_servos
        self._unattended = self._command in UNATTENDED_COMMANDS
        approaches = self._unattended if options.approach is None else options.approach
        # A script that has far targets approached unasked runs a policy.
        self._unattended |= approaches and not self._command
        self._steady_time = STEADY_TIME if approaches else math.inf
        # A replay must not lose its start. A policy looks again, and may not be kept waiting.
        self._waits_for_first = approaches and self._command != "rollout"
        self._lock, self._voice = threading.RLock(), Voice()
        self._now, self._clock_read_at = 0.0, time.monotonic()
        self._poll_at = self._waited = 0.0
        self._rest_at = math.inf  # when an unanswered alarm takes the arms to rest
        self._ending = ""  # the alarm that ends an unattended run
        # From keys and signals, whose handlers may take no lock. None ends the thread.
        self._requests: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        with ExitStack() as stack:
            engage = partial(self._ask_all, Governor.engage)
            jobs = self.stop, self.reset, engage, partial(self.stop, "a second Ctrl-C")
            controls = stack.enter_context(
                Controls(*(partial(self._requests.put, j) for j in jobs))
            )
            self._arms = [
                Arm(follower, prefix, files, controls.remedies, self._clock, self._hold_together)
                for prefix, follower in followers.items()
            ]
            for arm, other in permutations(self._arms, 2):
                if other.governor.config.settings.other_arm.given:
                    arm.watchers.append(partial(other.loop.call, other.governor.other_arm))
            self._episodes = Episodes()
            stack.callback(self._episodes.close)
            for _ in range(2):  # a position is believed once a second one confirms it
                self._ride_out(lambda: self._sense(max_age=0.0))
            for arm in self._arms:
                if arm.prefix in holding:
                    arm.take_over()
                stack.enter_context(arm.link.shared(self._lock, partial(self._send_goals, arm)))
                arm.session.open_records(f"/lerobot/{arm.follower.id or arm.prefix + 'follower'}")
            self._view = stack.enter_context(LiveView(self._arms))
            self._borrowed = stack.pop_all()
        self._thread = threading.Thread(target=self._run, name="so101_governed", daemon=True)
        self._thread.start()

    def leave_the_bus(self) -> None:
        """End the thread, and so any move. Give the buses and the terminal back."""
        self._requests.put(None)
        self._thread.join()
        self._borrowed.close()

    def finish(self) -> None:
        """Close the records, which can take seconds, and say what the guard did."""
        for arm in self._arms:
            if problem := arm.session.close_records(RECORDS_PATIENCE):
                arm.voice.warn(problem)
            arm.voice.tell(arm.session.summary())

    # LeRobot's loop

    def observe(self, read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return LeRobot's own observation, once there is a fresh one that can be believed."""
        self._end_after_an_alarm()
        seen: list[dict[str, Any]] = []

        def look() -> bool:
            if any(arm.link.failing for arm in self._arms) and not self._sense():
                return False
            try:
                seen.append(read())
            except ConnectionError:
                if self._sense(max_age=0.0) and time.monotonic() > deadline:
                    raise  # no fault of the bus
                return False
            believed = [arm.observe(seen[-1]) for arm in self._arms]
            return all(believed) or len(seen) == SECOND_OPINIONS

        deadline = time.monotonic() + BUS_PATIENCE
        self._ride_out(look)
        return seen[-1]

    def send(self, action: Mapping[str, Any]) -> dict[str, float]:
        """Govern an action, and return the goals that the servos have for its joints."""
        self._end_after_an_alarm()
        arms = self._arms_in(action)
        if self._waits_for_first:
            self.approach(action)
        self._ride_out(self._sense)
        with self._lock:
            decisions = [arm.command(action, self._steady_time) for arm in arms]
            rows = [arm.positions() for arm in self._arms]
            step = Step(
                **{name: {k: v for row in rows for k, v in row[name].items()} for name in rows[0]},
                held={decision.reason for decision in decisions if decision.reason},
                changed={clamp.cause for decision in decisions for clamp in decision.clamps},
                waited=self._waited,
            )
        self._waited = 0.0
        self._episodes.note(step)
        self._view.show(step)
        return {key: goal for key, goal in step.sent.items() if key in action}

    # Requests

    def stop(self, by: str = "") -> None:
        """Hold every arm, until `reset`."""
        with self._lock:
            self._rest_at = math.inf
            self._ask_all(partial(Governor.stop, by=by))

    def reset(self) -> None:
        """Release a stop."""
        with self._lock:
            self._rest_at, self._ending = math.inf, ""
            self._ask_all(Governor.reset)

    def approach(self, action: Mapping[str, Any]) -> bool:
        """Go slowly to `action`, however far it is. Returns whether the arms got there."""
        arms, self._waits_for_first = self._arms_in(action), False

        def step(arm: Arm) -> bool:
            reason = arm.command(action, steady_time=0.0).reason
            let_in = reason is Reason.GAP and arm.voice.expects_gap
            return arm.underway or let_in or reason in PASSING

        # Once the last action has timed out, a far one is a gap to cross and not a jump.
        self._wait(lambda: any(arm.governor.notes().owner for arm in arms))
        done = self._wait(lambda: any([step(arm) for arm in arms]))  # noqa: C419 - each must step
        following = all(arm.governor.state in FOLLOWS for arm in arms)
        there = done and following and self._settle() and all(arm.arrived() for arm in arms)
        with self._lock:
            for arm in arms if not there else ():  # or it would set off when its way is cleared
                arm.underway = False
                arm.command({})
        return there

    def park(self) -> bool:
        """Fold the arms into their rest poses. Returns whether all got there."""
        outages = None
        while outages != (outages := [arm.link.reopened for arm in self._arms]):
            self._wait(lambda: self._any_is(State.NO_FEEDBACK, State.DOUBT), BUS_PATIENCE)
            self._begin_parking()
            self._wait(lambda: self._any_is(State.PARKING))
            if all(arm.governor.state is State.PARKED for arm in self._arms):
                return self._settle()
        return False

    def bring_to_rest(self) -> bool:
        """Return whether the torque may go off, after parking if that is ours to do.

        An arm that a script has freed is in someone's hand, and one in shadow mode is not moved.
        """
        self._wait(lambda: any(arm.underway for arm in self._arms), LAST_MOVE_TIME)
        ours = (arm for arm in self._arms if not arm.governor.config.settings.shadow)
        return not any(is_powered(arm.follower.bus, arm.joints) for arm in ours) or self.park()

    def _begin_parking(self) -> None:
        with self._lock:
            if self._rest_at < math.inf:  # that stop is the alarm's own
                self._rest_at = math.inf
                for arm in self._arms:
                    arm.decide(arm.governor.reset)
            for arm in self._arms:
                if (answer := arm.loop.call(arm.governor.park)).refused:
                    arm.voice.warn(f"cannot fold the arm: {answer.message}")

    def _ask_all(self, request: Callable[[Governor, float], Decision]) -> None:
        with self._lock:
            for arm in self._arms:
                arm.loop.call(request, arm.governor)

    def _send_goals(self, arm: Arm, goals: Mapping[str, Any]) -> None:
        self.send({f"{arm.prefix}{motor}.pos": goal for motor, goal in goals.items()})

    def _arms_in(self, action: Mapping[str, Any]) -> list[Arm]:
        known = [key for arm in self._arms for key in arm.keys]
        meant = [key for key in action if key.endswith(".pos") or f"{key}.pos" in known]
        if unknown := [key for key in meant if key not in known]:
            raise KeyError(f"{', '.join(unknown)}: no such joint; the keys are {', '.join(known)}")
        return [arm for arm in self._arms if not action.keys().isdisjoint(arm.keys)]

    # Trouble

    def _hold_together(self, arm: Arm, decision: Decision) -> None:
        """Stop both arms when one stalls, if someone can reset them: they may share a load."""
        stalls = any(event.kind == "stall" for event in decision.events)
        together = len(self._arms) > 1 and not self._unattended
        if stalls and together and decision.state is not State.STOPPED:
            self._requests.put(partial(self.stop, f"{arm.name}'s stall"))

    def _raise_alarm(self, arm: Arm, alarm: Alarm) -> None:
        """Stop, and for heat go to rest next. A stop that someone else made is theirs to end."""
        hot = alarm.danger is Danger.HEAT
        if hot and self._any_is(State.PARKING, State.PARKED, State.STOPPED):
            arm.voice.warn(alarm.why)
        else:
            self.stop(f"an alarm in {arm.name} ({alarm.why})")
            if hot:
                self._rest_at = self._now + (0.0 if self._unattended else ANSWER_TIME)
            if hot and not self._unattended:
                self._voice.warn(f"unless it is stopped or reset, it folds in {ANSWER_TIME:g} s")
        self._ending = alarm.why if self._unattended else ""

    def _end_after_an_alarm(self) -> None:
        if self._ending:
            self._wait(lambda: self._rest_at < math.inf or self._any_is(State.PARKING))
            raise ServoAlarmError(f"{self._ending}; let it cool, or check it, and start again")

    def _ride_out(self, attempt: Callable[[], bool]) -> None:
        """Repeat `attempt` until it succeeds. The arms hold meanwhile, and no frame is recorded.

        Raises:
            ConnectionError: If a bus has failed for `BUS_PATIENCE`.
        """
        start, failures = time.monotonic(), 0
        while True:
            with self._lock:
                if attempt():
                    break
                worst = min(self._arms, key=lambda arm: arm.link.failing_since)
                silence = time.monotonic() - worst.link.failing_since
            if silence > BUS_PATIENCE:
                if self._command == "record":
                    self._episodes.save()
                raise ConnectionError(
                    f"{worst.name} has not answered for {BUS_PATIENCE:g} s on"
                    f" {worst.follower.bus.port}; check its cable and its power. {worst.link.error}"
                )
            failures += 1
            time.sleep(PERIOD if failures > 1 else 0.0)
        if failures and (waited := time.monotonic() - start) > HICCUP:
            self._waited += waited

    # Time

    def _sense(self, **age: float) -> bool:
        return all([arm.sense(**age) for arm in self._arms])  # noqa: C419 - each must be read

    def _any_is(self, *states: State) -> bool:
        return any(arm.governor.state in states for arm in self._arms)

    def _wait(self, busy: Callable[[], bool], patience: float = MAX_MOVE_TIME) -> bool:
        """Call `busy` each round until it says no. Returns whether it did within `patience`."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            self._ride_out(self._sense)
            with self._lock:
                if not busy():
                    return True
            time.sleep(PERIOD)
        return False

    def _settle(self) -> bool:
        time.sleep(SETTLING_TIME)
        return self._wait(lambda: any(arm.lag() > ARRIVED for arm in self._arms), SETTLING_TIME)

    def _clock(self) -> float:
        then, self._clock_read_at = self._clock_read_at, time.monotonic()
        self._now += min(self._clock_read_at - then, MAX_CLOCK_STEP)
        return self._now

    def _run(self) -> None:
        while True:
            job: Job | None = self._attend
            with suppress(queue.Empty):
                job = self._requests.get(timeout=PERIOD)
            if job is None:
                return
            try:
                with self._lock:
                    job()
            except Exception:  # the keys must go on working
                logger.exception("so101_governed: the guard's thread failed")

    def _attend(self) -> None:
        for arm in self._arms:
            arm.attend()
        if (start := self._clock()) >= self._poll_at:
            for arm in self._arms:
                for alarm in arm.check_servos() if self._monitors and not arm.link.failing else ():
                    if alarm.danger is not Danger.OVERLOAD:
                        self._raise_alarm(arm, alarm)
            self._poll_at = self._clock() + poll_pause(self._now - start)
            for arm in self._arms:
                arm.poll()
        if self._now >= self._rest_at and not any(arm.link.failing for arm in self._arms):
            self._begin_parking()
