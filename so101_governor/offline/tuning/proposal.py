"""From a survey of honest motion to parameters, each with the reason for its value."""

import math
from collections.abc import Collection

import numpy as np

from so101_governor.core.settings import NO_LIMIT, NO_WALL, Settings
from so101_governor.model.servo import LEROBOT, SPEED
from so101_governor.offline.tuning.survey import Part, Survey

# The reject band begins this many times above the fastest honest motion.
REJECT_MARGIN = 2.0
# Less room is left on the step, which must stay below that of a flip.
STEP_MARGIN = 1.25
# Tomorrow's leader will not stop at the very tick at which today's did.
POSITION_MARGIN = 0.02  # rad
LEAD_MARGIN = 1.1
# Parked arms rest a few degrees outside the model's limits. This far out, the zeros differ.
SUSPICIOUS_REACH = 0.35  # rad
REACH = 0.45  # m, from the pan axis to the outstretched tool
TOOL_SPEED = round(SPEED * REACH, 2)  # m/s
# For each part: its speed limit, the word in its reject band's names, its unit, and what the arm
# can do. A higher limit would free no motion, and only let a fault run further ahead.
PARTS = {
    Part.ARM: ("max_joint_velocity", "joint", "rad/s", LEROBOT.speed),
    Part.GRIPPER: ("joint.{}.max_velocity", "", "rad/s", LEROBOT.speed),
    Part.POSITION: ("max_linear_velocity", "linear", "m/s", TOOL_SPEED),
    Part.ORIENTATION: ("max_angular_velocity", "angular", "rad/s", round(2 * SPEED, 2)),
    Part.LINKS: ("max_linear_velocity", "linear", "m/s", TOOL_SPEED),
}
# Something that never moves faster than this was not used, and its limits are left alone.
SLOWEST = {"rad/s": 0.5, "m/s": 0.05}
TABLE = "contact.table_height"
STRAYS = 1.0  # % of the measured heights, which may be bad readings
ACCURACY = 0.003  # m, to which the shapes give the height of the arm
# Zeros that are off by a few degrees move the arm's lowest point by up to this.
ZERO_ERROR = 0.05  # m


class Proposal:
    """Limits for the surveyed motion, a comment for each, and what the user must be told.

    Args:
        survey: The honest frames.
        settings: Those in force.
        stops: The joints whose limits are their calibrated stops.
        spare: How many frames may be touched.
        slack: From 0, for speeds that `spare` steps exceed, to 1, for speeds that none does. It
            needs to be more than 0 because catching up after one fast step touches more frames.
    """

    def __init__(
        self, survey: Survey, settings: Settings, stops: Collection[str], spare: int, slack: float
    ) -> None:
        self.values: dict[str, float] = {}
        self.comments: dict[str, str] = {}
        self.withheld: dict[str, tuple[float, str]] = {}  # asked for, but the arm may not bear it
        self.warnings: list[str] = []
        self.remarks: list[str] = []
        self._survey, self._settings, self._was = survey, settings, settings.values()
        for part in PARTS:
            self._speed(part, spare, slack)
        for i, name in enumerate(settings.joints):
            self._position(i, "min", name in stops)
            self._position(i, "max", name in stops)

    def note_lead(self, lead: float) -> None:
        """Say so if the largest honest `lead`, in radians, is over `max_lead`."""
        if 0.0 < self._settings.max_lead < lead:
            reason = (
                f"The simulated servo fell {lead:.2f} rad behind. A longer lead makes it no faster,"
                " and lets the arm run on further after a stop."
            )
            self._withhold("max_lead", self._up(LEAD_MARGIN * lead, "max_lead"), reason)

    def find_table(self) -> None:
        """Put the table where the measured arm stops. People push a leader well below that."""
        was = self._settings.contact.table_height
        if was <= -NO_WALL:
            return
        if not self._survey.heights:
            self.remarks.append(f"Without a measured arm, {TABLE} cannot be found.")
            return
        measured, commanded = np.transpose(self._survey.heights)
        lowest = float(np.percentile(measured, STRAYS))
        # An arm that merely came no lower says nothing; one that was sent lower has met something.
        pressed = np.median((measured - commanded)[measured < lowest + ACCURACY]) > ACCURACY
        if lowest > was + ACCURACY and not pressed:
            self.remarks.append(f"The arm never presses on the table, so {TABLE} stays {was:g}.")
        elif abs(lowest - was) > ZERO_ERROR:
            doubt = "Unless the table is there, check the calibration, and what the arm pressed on."
            self._withhold(TABLE, round(lowest, 3), f"The measured arm stops there. {doubt}")
        elif abs(lowest - was) > ACCURACY:
            self._set(TABLE, round(lowest, 3), "The measured arm's lowest point stops here.")

    def _speed(self, part: Part, spare: int, slack: float) -> None:
        name, band, unit, top_speed = PARTS[part]
        name, settings = name.format(self._settings.gripper_joint), self._settings
        sizes, speeds, as_stamped = self._survey.steps(part)
        if (fastest := speeds.max(initial=0.0)) < SLOWEST[unit]:
            return
        least = np.sort(speeds)[-spare - 1] if spare < len(speeds) else 0.0
        wanted = max(least + slack * (fastest - least), SLOWEST[unit])
        if part is Part.LINKS and wanted <= self.values.get(name, settings.max_linear_velocity):
            return  # the joints' limit fits their motion already
        clamp = min(asked := self._up(wanted, name), top_speed)
        self._set(name, clamp, f"{part.value} reached {fastest:.2f} {unit}.")
        if asked > clamp:
            self._withhold(name, asked, "The servos cannot keep up with such commands.")
        if not band:
            return
        name, honest = f"reject_{band}_velocity", REJECT_MARGIN * max(fastest, clamp)
        reason = f"{REJECT_MARGIN:g} times the fastest honest motion."
        if (stamped := STEP_MARGIN * as_stamped.max()) > honest:
            reason = "Room for a step whose stamp was ill-timed."
        self._set(name, self._up(max(honest, stamped), name), reason)
        name = "reject_max_step" if part is Part.ARM else f"reject_max_{band}_step"
        step = self._up(max(STEP_MARGIN * sizes.max(), clamp * settings.max_dt), name)
        if 0.0 < getattr(settings, name) < step:
            self._set(name, step, "The largest honest step, or one at the speed limit, needs this.")
            self.warnings.append(f"{name} is {step:g}: a lasting jump that size is now followed.")

    def _position(self, i: int, end: str, has_stops: bool) -> None:
        """Widen a position limit that the recordings pass, as far as the arm can go."""
        joint, side = self._settings.joints[i], int(end == "max")
        name, sign = f"joint.{joint}.{end}_position", 1.0 if side else -1.0
        # Each of these three counts outward.
        limit = sign * getattr(self._settings.joint[joint], f"{end}_position")
        asked, measured = sign * self._survey.asked[i][side], sign * self._survey.measured[i][side]
        if asked <= limit:
            return
        reach, doubt = min(asked, measured) if math.isfinite(measured) else asked, ""
        if asked - limit > SUSPICIOUS_REACH or abs(asked) > math.pi:
            doubt = "check the units and the calibration, since the joint cannot go so far"
        elif has_stops:
            doubt = "the calibration has the joint's stop there"
        elif reach <= limit:
            doubt = "the measured arm never does"
        value = sign * min(round((asked if doubt else reach) + POSITION_MARGIN, 3), NO_LIMIT)
        if doubt:
            past = f"The commands go {asked - limit:.2f} rad past the limit of {sign * limit:.3f}"
            self._withhold(name, value, f"{past}; {doubt}.")
        else:
            self._set(name, value, f"The motion reaches {sign * reach:.3f} rad.")

    def _set(self, name: str, value: float, reason: str) -> None:
        self.values[name], self.comments[name] = value, f"Was {self._was[name]:g}. {reason}"

    def _withhold(self, name: str, value: float, reason: str) -> None:
        self.withheld[name] = value, reason
        self.warnings.append(f"{name}: {value:g} is only a comment in the file. {reason}")

    def _up(self, value: float, name: str) -> float:
        """Round to hundredths, strictly upward, but no further than parameter `name` may go."""
        _, most = self._settings.definitions()[name].bounds or (0.0, math.inf)
        return min(math.floor(100 * value + 1.001) / 100, most)
