"""The governor's part of `--display_data`: its own plots in rerun, beside LeRobot's."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from lerobot_robot_so101_governed.arm import Arm
from lerobot_robot_so101_governed.episodes import Step
from lerobot_robot_so101_governed.health import LOAD, TEMPERATURE
from lerobot_robot_so101_governed.hooks import replaced

# Each register's name, and what turns it into percent or degrees C.
REGISTERS = {LOAD: ("load", 0.1), TEMPERATURE: ("temperature", 1.0)}
# The servos are polled less often than actions come.
STEPS_A_READING = 6


class LiveView(ExitStack):
    """Shows each step, until it is closed. It does nothing unless the program has started rerun."""

    def __init__(self, arms: Sequence[Arm]) -> None:
        super().__init__()
        self._arms, self._steps = arms, 0
        self._states: dict[str, str] = {}
        rerun = sys.modules.get("rerun")
        self._rerun: Any = rerun if rerun and rerun.is_enabled() else None
        # LeRobot's layout names each thing that it shows, and is sent anew whenever those change.
        theirs = sys.modules.get("lerobot.utils.rerun_visualization")
        if self._rerun and (build := getattr(theirs, "_build_blueprint", None)):
            widened = replaced(theirs, "_build_blueprint", lambda *a: self._beside(build(*a)))
            self.enter_context(widened)

    def show(self, step: Step) -> None:
        """Log each joint's three positions, each arm's state, and the servos' readings."""
        if not (rerun := self._rerun):
            return
        for name in ("asked", "sent", "measured"):
            for key, value in getattr(step, name).items():
                rerun.log(f"governor/{key.removesuffix('.pos')}/{name}", rerun.Scalars(value))
        for arm in self._arms:
            state = arm.governor.state
            if self._states.get(arm.name) != state:
                self._states[arm.name] = state
                text = f"{arm.name}: {state}: {arm.governor.explain()}"
                rerun.log("governor/state", rerun.TextLog(text))
            due = self._steps % STEPS_A_READING == 0
            for (register, joint), value in list(arm.health.readings.items()) if due else ():
                if register in REGISTERS:
                    name, scale = REGISTERS[register]
                    rerun.log(f"governor/{name}/{arm.prefix}{joint}", rerun.Scalars(value * scale))
        self._steps += 1

    def _beside(self, theirs: Any) -> Any:
        layout = self._rerun.blueprint
        names = [arm.prefix + joint for arm in self._arms for joint in arm.joints]
        names += [name for name, _ in REGISTERS.values()]
        plots = [layout.TimeSeriesView(origin=f"governor/{name}", name=name) for name in names]
        ours = layout.Grid(*plots, layout.TextLogView(origin="governor/state", name="state"))
        return layout.Blueprint(layout.Horizontal(theirs.root_container, ours))
