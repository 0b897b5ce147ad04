"""What a set of parameters means according to the manual, worked out without the product."""

import math
import re

import numpy as np

from promises.workspace import read_boundaries

SO101_LIMITS = {
    "shoulder_pan": (-1.91986, 1.91986),
    "shoulder_lift": (-1.74533, 1.74533),
    "elbow_flex": (-1.69, 1.69),
    "wrist_flex": (-1.65806, 1.65806),
    "wrist_roll": (-2.74385, 2.84121),
    "gripper": (-0.174533, 1.74533),
}
JOINTS = tuple(SO101_LIMITS)
NO_LIMITS = (-13.0, 13.0)
GRIPPER_VELOCITY = 5.0
UNMODELLED_VELOCITY = 3.0
DEFAULTS = {
    "joints": JOINTS,
    "gripper_joint": "gripper",
    "apply_transmissions": True,
    "max_joint_velocity": 5.0,
    "max_linear_velocity": 1.0,
    "reject_min_step": 0.35,
    "reject_max_step": 0.7,
    "reject_min_linear_step": 0.05,
    "reject_min_angular_step": 0.5,
    "max_lead": 0.8,
    "output_rate": 0,
    "engage_velocity": 0.5,
    "engage_time": 3.0,
    "max_dt": 0.1,
    "command_timeout": 1.0,
    "feedback_timeout": 0.5,
    "require_feedback": True,
    "shadow": False,
    "stall_error": 0.35,
    "stall_time": 0.3,
    "max_squeeze": 0.22,
    "hold_on_doubt": True,
    "require_estop": False,
    "require_enable": False,
    "enable_timeout": 0.5,
}
# A change to one of these makes the governor forget the arm.
NOT_LIVE = re.compile(
    r"joints|gripper_joint|output_rate|shadow|synced_clocks|require_.*|.*_frame|.*transmission.*"
    r"|joint\..*\.(reduction|offset|reversed|input_.*)"
)
UNREAD = ("urdf_file", "calibration_file", "input_units")


class Parameters:
    """The parameters as given, over the defaults. Each name in DEFAULTS is an attribute."""

    def __init__(self, given):
        unread = [name for name in UNREAD if name in given]
        assert not unread, f"the checker cannot follow {unread}; give it what they imply instead"
        self._given = dict(given)
        vars(self).update({name: given.get(name, value) for name, value in DEFAULTS.items()})
        names = self.joints = tuple(self.joints)
        self.gripper = names.index(self.gripper_joint) if self.gripper_joint in names else None
        self.arm = [i for i in range(len(names)) if i != self.gripper]
        self.in_space = set(JOINTS[:-1]) <= set(names)
        self.contact = self.in_space and given.get("contact.enabled", True)
        if not self.in_space:
            self.max_joint_velocity = given.get("max_joint_velocity", UNMODELLED_VELOCITY)
        self.velocities = self._each(
            "max_velocity",
            lambda n: GRIPPER_VELOCITY if n == self.gripper_joint else self.max_joint_velocity,
        )
        self.lows = self._each("min_position", lambda n: SO101_LIMITS.get(n, NO_LIMITS)[0])
        self.highs = self._each("max_position", lambda n: SO101_LIMITS.get(n, NO_LIMITS)[1])
        lead, grip = self.max_lead or math.inf, self.max_squeeze or math.inf
        self.leads = [max(lead, grip) if i == self.gripper else lead for i in range(len(names))]
        self.boundaries = read_boundaries(given)
        self.not_live = {
            name: value
            for name, value in (DEFAULTS | self._given).items()
            if NOT_LIVE.fullmatch(name)
        }

        self._input_names = self._each("input_name", lambda n: n)
        self._input_scales = self._signed("input_scale", "input_reversed")
        self._input_offsets = self._each("input_offset", lambda n: 0.0)
        self._offsets = self._each("offset", lambda n: 0.0)
        gearing = self._gearing()
        geared = any(self._offsets) or (gearing != np.eye(len(names))).any()
        self._ungear = np.linalg.inv(gearing) if geared and self.apply_transmissions else None
        # Whether an output can equal its command bit for bit, with no arithmetic in between.
        self.exact = self._ungear is None and not any(".input_" in name for name in given)

    def from_leader(self, names, positions):
        """A joint command in joint space. A joint that it lacks is NaN."""
        by_name = dict(zip(names, positions, strict=False))
        rows = zip(self._input_names, self._input_scales, self._input_offsets, strict=True)
        return [scale * by_name.get(name, math.nan) + offset for name, scale, offset in rows]

    def from_controller(self, positions):
        """An output, or a measured sample, in joint space."""
        if self._ungear is None:
            return list(positions)
        return (self._ungear @ positions + self._offsets).tolist()

    def _gearing(self):
        """The matrix A in `motors = A (joints - offsets)`."""
        gears = self._signed("reduction", "reversed")
        matrix = np.diag(np.array(gears, float))
        for key, pair in self._given.items():
            if match := re.fullmatch(r"(transmission\..*\.)joints", key):
                i, k = map(self.joints.index, pair)
                a1, a2 = (self._given.get(f"{match[1]}actuator{n}_reduction", 1) for n in (1, 2))
                if self._given.get(f"{match[1]}kind") == "four_bar":
                    block = [[a1 * gears[i], 0], [a2, a2 * gears[k]]]
                else:
                    block = [[a1 * gears[i], a1 * gears[k]], [a2 * gears[i], -a2 * gears[k]]]
                matrix[np.ix_([i, k], [i, k])] = block
        return matrix

    def _each(self, field, default):
        return [self._given.get(f"joint.{name}.{field}", default(name)) for name in self.joints]

    def _signed(self, factor, flag):
        pairs = zip(self._each(factor, lambda n: 1), self._each(flag, lambda n: False), strict=True)
        return [-value if negated else value for value, negated in pairs]
