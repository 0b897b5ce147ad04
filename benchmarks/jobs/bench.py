"""The arm of the physics benchmark, with gears that bind under load, and one thing to work on."""

from collections import deque
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np

from benchmarks.physics.world import ARM, IDLE_FRICTION, MAX_TORQUE, Profile, Servo, build, scene
from so101_governor.model.calibration import TICK

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
STEP = 0.005  # s, of the servos and of everything that talks to them
SUBSTEPS = 2  # of the physics, in each
BUS_LAG = 4  # steps
GRAVITY = 9.81  # m/s^2
FINGERTIP = (-0.0079, 0.0, -0.1044)  # m, the fixed finger's inner edge in `gripper_link`
# MuJoCo's constraints are soft by default, so that held things creep and gears slip.
RIGID = (0.99, 0.999)
GRIP_FRICTION = 0.6  # the least, between a finger and what it picks up


class Conditions(NamedTuple):
    """What differs between two owners' arms.

    Attributes:
        servo: Its profile and stiffness.
        gear_friction: The share of a servo's torque that its gears take.
        friction: The coefficient between the arm and what it touches.
        rate: Of a leader's commands and of the feedback, in Hz.
        latency: Of the feedback, in seconds.
        zeros: How far the true joints are from the encoders.
    """

    servo: Servo
    gear_friction: float
    friction: float
    rate: int
    latency: float
    zeros: np.ndarray

    def __str__(self) -> str:
        return (
            f"stiffness {self.servo.stiffness:.0f}, {self.servo.acceleration:.0f} rad/s^2,"
            f" gears {self.gear_friction:.2f}, friction {self.friction:.2f}, {self.rate} Hz,"
            f" {1e3 * self.latency:.0f} ms, zeros {abs(self.zeros).max():.2f}"
        )


class Slide(NamedTuple):
    """A way of `travel` m along `axis`, against a spring or dry friction of so many N."""

    axis: tuple[float, float, float]
    travel: float
    spring: float = 0.0
    friction: float = 0.0


class Prop(NamedTuple):
    """A box, which lies loose unless it has a slide. `size` is half of each side."""

    position: np.ndarray
    yaw: float
    size: tuple[float, float, float]
    mass: float
    slide: Slide | None = None


@cache
def workbench(joint: mujoco.mjtJoint | None = None) -> mujoco.MjModel:
    """Return the scene with position actuators, and a box on such a joint if there is one."""
    spec = scene().copy()
    spec.option.timestep, spec.option.impratio = STEP / SUBSTEPS, 10.0
    spec.option.noslip_iterations = 3  # or soft contacts let a card creep out of any steady grip
    spec.body("gripper_link").add_site(name="fingertip", pos=FINGERTIP)
    for name in JOINTS:
        spec.add_actuator(
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-MAX_TORQUE, MAX_TORQUE),
        )
    if joint is not None:
        body = spec.worldbody.add_body(name="prop")
        body.add_joint(type=joint)
        # Each job shrinks the box, so the bounds that are compiled here still hold it.
        body.add_geom(name="prop", type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.05] * 3, condim=4)
        if joint == mujoco.mjtJoint.mjJNT_SLIDE:
            spec.add_exclude(bodyname1="world", bodyname2="prop")
    model = build(spec)
    model.geom_solref = 0.01, 1.0
    model.dof_solimp[:, :2] = model.jnt_solimp[:, :2] = model.geom_solimp[:, :2] = RIGID
    return model


def _with(prop: Prop | None) -> mujoco.MjModel:
    """Return a model of the caller's own, with the prop in its place."""
    if prop is None:
        return workbench().__copy__()
    joint = mujoco.mjtJoint.mjJNT_SLIDE if prop.slide else mujoco.mjtJoint.mjJNT_FREE
    model = workbench(joint).__copy__()
    body, squares = model.body("prop"), np.square(prop.size)
    body.pos, body.quat = prop.position, (np.cos(prop.yaw / 2), 0, 0, np.sin(prop.yaw / 2))
    body.mass, body.inertia = prop.mass, prop.mass * (squares.sum() - squares) / 3
    model.geom("prop").size = prop.size
    if slide := prop.slide:
        model.jnt_axis[-1], model.jnt_range[-1] = slide.axis, (0.0, slide.travel)
        model.jnt_limited[-1], model.jnt_stiffness[-1] = True, slide.spring / slide.travel
        model.dof_frictionloss[-1], model.dof_damping[-1] = slide.friction, 5.0
    else:
        model.qpos0[ARM.stop :] = *body.pos, *body.quat
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


class Sample(NamedTuple):
    """What an onlooker sees, or as arrays, all that they saw. Joints are as the encoders count."""

    joints: np.ndarray
    fingertip: np.ndarray
    prop: np.ndarray
    on_table: np.ndarray


class Bench:
    """One run. Positions going in and out are the encoders'."""

    def __init__(self, conditions: Conditions, start: np.ndarray, prop: Prop | None) -> None:
        self._zeros, self._gear_friction = conditions.zeros, conditions.gear_friction
        self._has_prop = prop is not None
        self._model = model = _with(prop)
        model.actuator_gainprm[:, 0] = conditions.servo.stiffness
        model.actuator_biasprm[:, 1] = -conditions.servo.stiffness
        model.geom_friction[:, 0] = conditions.friction
        if prop and not prop.slide:
            model.geom("prop").friction[:2] = max(conditions.friction, GRIP_FRICTION), 0.005
        self._data = mujoco.MjData(model)
        self._joints = self._data.qpos[ARM]
        self._joints[:] = self._goal = start + self._zeros
        self._profile = Profile(conditions.servo, self._goal, STEP, BUS_LAG)
        self._history = deque([self._goal], round(conditions.latency / STEP) + 1)
        mujoco.mj_forward(model, self._data)

    def measure(self) -> list[float]:
        """Return what the encoders read, a latency ago."""
        return (((self._history[0] - self._zeros) / TICK).round() * TICK).tolist()

    def command(self, positions: np.ndarray) -> None:
        """Send new goals."""
        self._goal = positions + self._zeros

    def carry(self, mass: float) -> None:
        """Hang so many kg on the tool."""
        self._data.body("gripper_frame_link").xfrc_applied[2] = -GRAVITY * mass

    def step(self) -> None:
        """Let `STEP` pass."""
        model, data = self._model, self._data
        data.ctrl = self._profile.step(self._goal)
        model.dof_frictionloss[ARM] = IDLE_FRICTION + self._gear_friction * abs(data.actuator_force)
        mujoco.mj_step(model, data, SUBSTEPS)
        self._history.append(self._joints.copy())

    def look(self) -> Sample:
        """Return how things stand. `on_table` is of use only where there is no loose prop."""
        data = self._data
        on_table = data.ncon > 0 and 0 in data.contact.geom
        fingertip = data.site_xpos[0].copy()
        prop = data.xpos[-1].copy() if self._has_prop else np.empty(0)
        return Sample(self._joints - self._zeros, fingertip, prop, on_table)
