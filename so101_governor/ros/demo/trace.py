"""What the demo saw, as figures and as a picture."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO

from so101_governor.model.servo import SimulatedArm

Series = list[tuple[float, Sequence[float]]]  # seconds, and joint positions or a tool position


@dataclass
class Trace:
    """Everything by its time of arrival, in seconds."""

    start: Sequence[float]
    stops: Mapping[int, float]  # by joint index, where the follower meets the table
    scenes: list[tuple[str, float]] = field(default_factory=list)  # each one's name and start
    asked: Series = field(default_factory=list)  # the leader's joint commands
    sent: Series = field(default_factory=list)  # the governor's, to the controller
    measured: Series = field(default_factory=list)  # the simulated follower
    hand: Series = field(default_factory=list)  # the leader's tool positions
    tool: Series = field(default_factory=list)  # the governor's

    def unguarded(self) -> Series:
        """Return how the same servos move if they get the leader's joint commands directly."""
        arm = SimulatedArm(self.start, self.asked[0][0])
        arm.obstacles = {i: (-math.inf, stop) for i, stop in self.stops.items()}
        path: Series = []
        for time, positions in _finite(self.asked):  # the controller drops the others
            path.append((time, arm.advance(time)))
            arm.command(positions, time)
        return path

    def comparison(self) -> dict[str, tuple[float, float]]:
        """Return figures in radians for the joint commands, unguarded and governed."""
        first, last = self.asked[0][0], self.asked[-1][0]
        commands = _finite(self.asked), within(self.sent, first, last)
        arms = self.unguarded(), within(self.measured, first, last)
        figures = {
            "largest step sent to a servo": (largest_step(commands[0]), largest_step(commands[1])),
            "travel commanded": (sum(_steps(commands[0])), sum(_steps(commands[1]))),
            "travel of the arm": (sum(_steps(arms[0])), sum(_steps(arms[1]))),
        }
        for i, stop in self.stops.items():
            unguarded, governed = (max(p[i] for _, p in series) - stop for series in commands)
            figures["push into the table"] = unguarded, governed
        return figures

    def picture(self, joints: Sequence[str]) -> bytes:
        """Return a PNG of the joint that was asked to travel most, and of the tool's reach."""
        from matplotlib.figure import Figure

        asked = _finite(self.asked)
        joint = max(range(len(joints)), key=lambda i: sum(_steps([(t, [p[i]]) for t, p in asked])))
        figure = Figure(figsize=(14, 4.2), dpi=90, layout="constrained")
        spans = [s[-1][0] - s[0][0] for s in (self.asked, self.hand) if s]
        panels = figure.subplots(1, len(spans), width_ratios=spans, squeeze=False)[0]
        first, last = self.asked[0][0], self.asked[-1][0]

        def draw(panel: int, series: Series, index: int, label: str, **style: object) -> None:
            times, values = [t - first for t, _ in series], [p[index] for _, p in series]
            panels[panel].plot(times, values, label=label, **style)

        draw(0, self.asked, joint, "asked", color="0.6", linewidth=1, marker=".", markersize=3)
        draw(0, self.unguarded(), joint, "unguarded arm", color="#d55e00")
        draw(0, within(self.measured, first, last), joint, "governed arm", color="#0072b2", lw=2)
        panels[0].set_ylabel(f"{joints[joint]} (rad)")
        if self.hand:
            tool = within(self.tool, self.hand[0][0], self.hand[-1][0])
            draw(1, self.hand, 0, "hand", color="0.6", linewidth=1, marker=".", markersize=3)
            draw(1, tool, 0, "tool", color="#0072b2", lw=2)
            panels[1].set_ylabel("reach, x (m)")
        for name, time in self.scenes:
            panel = panels[-1] if self.hand and time > last else panels[0]
            panel.axvline(time - first, color="0.85", linewidth=1, zorder=0)
            panel.text(time - first, 1.02, f" {name}", transform=panel.get_xaxis_transform())
        for panel in panels:
            panel.set_xlabel("time (s)")
            panel.spines[["top", "right"]].set_visible(False)
            panel.legend(loc="best", fontsize=9, frameon=False)
        png = BytesIO()
        figure.savefig(png, format="png", metadata={"Software": None})
        return png.getvalue()


def within(series: Series, first: float, last: float = math.inf) -> Series:
    """Return the part of `series` between two times."""
    return [(time, values) for time, values in series if first <= time <= last]


def largest_step(series: Series) -> float:
    """Return the largest change of one value between two finite samples."""
    return max(_steps(_finite(series)), default=0.0)


def _finite(series: Series) -> Series:
    return [(time, values) for time, values in series if all(map(math.isfinite, values))]


def _steps(series: Series) -> list[float]:
    return [
        max(abs(b - a) for a, b in zip(before, after, strict=True))
        for (_, before), (_, after) in itertools.pairwise(series)
    ]
