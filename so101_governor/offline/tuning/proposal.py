"""From a survey of honest motion to parameters, each with the reason for its value."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from so101_governor.core.settings import NO_LIMIT, Settings
from so101_governor.model.servo import LEROBOT, SPEED
from so101_governor.offline.tuning.survey import Part, Speeds, Survey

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
# What the arm can do. A higher limit would free no motion, and only let a fault run further ahead.
TOP_SPEEDS = {
    Part.ARM: LEROBOT.speed,
    Part.GRIPPER: LEROBOT.speed,
    Part.POSITION: round(SPEED * REACH, 2),
    Part.LINKS: round(SPEED * REACH, 2),
    Part.ORIENTATION: round(2 * SPEED, 2),
}
# Something that never moves faster than this was not used, and its limits are left alone.
SLOWEST = {"rad/s": 0.5, "m/s": 0.05}
# What the parameters for each part are called: its velocity, and the word in its reject band's.
NAMES = {
    Part.ARM: ("max_joint_velocity", "joint", "", "rad/s"),
    Part.GRIPPER: ("joint.{gripper}.max_velocity", "", "", "rad/s"),
    Part.POSITION: ("max_linear_velocity", "linear", "linear_", "m/s"),
    Part.ORIENTATION: ("max_angular_velocity", "angular", "angular_", "rad/s"),
    Part.LINKS: ("max_linear_velocity", "linear", "linear_", "m/s"),
}


@dataclass
class Proposal:
    """Parameters by their full names, a comment for each, and what the user must be told.

    Attributes:
        withheld: Values that the recordings ask for and the arm may not bear, each with why.
    """

    values: dict[str, float] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    withheld: dict[str, tuple[float, str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def set(self, name: str, value: float, comment: str, warning: str = "") -> None:
        """Add a parameter."""
        self.values[name] = value
        self.comments[name] = f"{comment} Warning: {warning}." if warning else comment
        if warning:
            self.warnings.append(f"{name} is {value:g}: {warning}.")

    def withhold(self, name: str, value: float, reason: str) -> None:
        """Add a value that goes into the file only as a comment."""
        self.withheld[name] = value, reason
        self.warnings.append(f"{name}: {value:g} is only a comment in the file. {reason}")


def propose(
    survey: Survey, settings: Settings, stops: Collection[str], spare: int, slack: float
) -> Proposal:
    """Return limits for the surveyed motion.

    Args:
        survey: The honest frames.
        settings: Those in force.
        stops: The joints whose limits are their calibrated stops.
        spare: How many frames may be touched.
        slack: From 0, for speeds that `spare` steps exceed, to 1, for speeds that none does. It
            needs to be more than 0 because catching up after one fast step touches more frames.
    """
    proposal = Proposal()
    current = settings.values()
    for part, (pattern, band, step, unit) in NAMES.items():
        speeds = survey.speeds[part]
        if speeds.fastest < SLOWEST[unit]:
            continue
        name = pattern.format(gripper=settings.gripper_joint)
        least = speeds.exceeded_by(spare)
        wanted = max(least + slack * (speeds.fastest - least), SLOWEST[unit])
        if part is Part.LINKS and wanted <= proposal.values.get(name, settings.max_linear_velocity):
            continue  # the joints' limit fits their motion already
        asked = _up(wanted, settings, name)
        velocity = min(asked, TOP_SPEEDS[part])
        comment = f"Was {current[name]:g} {unit}. {part.value} reached {speeds.fastest:.2f}."
        proposal.set(name, velocity, comment)
        if asked > velocity:
            proposal.withhold(name, asked, "The servos cannot keep up with such commands.")
        if band:
            _reject_band(proposal, settings, speeds, velocity, f"reject_{band}_velocity", step)
    _positions(proposal, survey, settings, stops)
    return proposal


def note_lead(proposal: Proposal, settings: Settings, lead: float) -> None:
    """Say so if the largest honest `lead`, in radians, is over `max_lead`."""
    if 0.0 < settings.max_lead < lead:
        proposal.withhold(
            "max_lead",
            _up(LEAD_MARGIN * lead, settings, "max_lead"),
            f"The simulated servo fell {lead:.2f} rad behind. A longer lead makes it no faster,"
            " and lets the arm run on further after a stop.",
        )


def _reject_band(
    proposal: Proposal, settings: Settings, speeds: Speeds, clamp: float, name: str, word: str
) -> None:
    was = getattr(settings, name)
    honest = REJECT_MARGIN * max(speeds.fastest, clamp)
    reason = f"{REJECT_MARGIN:g} times the fastest honest motion"
    if (stamped := STEP_MARGIN * speeds.as_stamped) > honest:
        reason = "Room for a step whose stamp was ill-timed"
    proposal.set(name, _up(max(honest, stamped), settings, name), f"Was {was:g}. {reason}.")
    name = f"reject_max_{word}step"
    was, clamped_step = getattr(settings, name), clamp * settings.max_dt
    step = _up(max(STEP_MARGIN * speeds.largest_step, clamped_step), settings, name)
    if 0.0 < was < step:
        comment = (
            f"Was {was:g}. The largest honest step was {speeds.largest_step:.3f}, and the speed"
            f" limit allows {clamped_step:.3f} in max_dt."
        )
        proposal.set(name, step, comment, "a sustained jump up to that size is now followed")


def _positions(
    proposal: Proposal, survey: Survey, settings: Settings, stops: Collection[str]
) -> None:
    """Widen the position limits that the recordings pass, as far as the arm can go."""
    for i, (name, joint) in enumerate(settings.joint.items()):
        for end, sign, limit, asked, measured in (
            ("min", -1.0, joint.min_position, survey.lowest[i], survey.lowest_measured[i]),
            ("max", 1.0, joint.max_position, survey.highest[i], survey.highest_measured[i]),
        ):
            if (excess := sign * (asked - limit)) <= 0.0:
                continue
            key, reach = f"joint.{name}.{end}_position", sign * asked
            doubt = ""
            if excess > SUSPICIOUS_REACH or abs(asked) > math.pi:
                doubt = "check the units and the calibration, since the joint cannot go so far"
            elif name in stops:
                doubt = "the calibration has the joint's stop there"
            elif math.isfinite(measured):
                reach = min(reach, sign * measured)
                doubt = "" if reach > sign * limit else "the measured arm never does"
            value = sign * min(
                round((sign * asked if doubt else reach) + POSITION_MARGIN, 3), NO_LIMIT
            )
            if doubt:
                reason = f"The commands go {excess:.2f} rad past the limit of {limit:.3f}; {doubt}."
                proposal.withhold(key, value, reason)
            else:
                proposal.set(
                    key, value, f"Was {limit:.3f} rad. The motion reaches {sign * reach:.3f}."
                )


def _up(value: float, settings: Settings, name: str) -> float:
    """Round to hundredths, strictly upward, but no further than parameter `name` may go."""
    _, most = settings.definitions()[name].bounds or (0.0, math.inf)
    return min(math.floor(100 * value + 1.001) / 100, most)
