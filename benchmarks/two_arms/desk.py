"""Two of the jobs' arms on one table, each behind a governor of its own or bare."""

from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np

from benchmarks.jobs.bench import BUS_LAG, JOINTS, RIGID, STEP, SUBSTEPS, Conditions, Prop
from benchmarks.physics.world import (
    HOLD_TIME,
    IDLE_FRICTION,
    MAX_TORQUE,
    Harm,
    Profile,
    scene,
)
from so101_governor import Decision, Governor, load_config
from so101_governor.model.calibration import TICK

ARMS = slice(0, 6), slice(6, 12)
BOTH = slice(12)
HELD_OUT = 1.3  # s, for which someone holds a prop that starts in the air
TICKS = 2  # steps between two of a governor's


class Base(NamedTuple):
    """Where one arm stands in the other's frame."""

    x: float
    y: float
    yaw: float

    def inverse(self) -> "Base":
        """Return where the other stands in this one's frame."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return Base(-cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.yaw)


@cache
def _compiled() -> mujoco.MjModel:
    spec, second = scene().copy(), scene().copy()
    spec.worldbody.add_frame().attach_body(second.body("base_link"), "other ", "")
    for joint in spec.joints:
        spec.add_actuator(
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-MAX_TORQUE, MAX_TORQUE),
        )
    body = spec.worldbody.add_body(name="prop", pos=(2.0, 2.0, 0.1))
    body.add_freejoint()
    body.add_geom(name="prop", type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.1] * 3, condim=4)
    model = spec.compile()
    model.opt.timestep, model.opt.impratio, model.opt.noslip_iterations = STEP / SUBSTEPS, 10.0, 3
    model.dof_damping[BOTH], model.dof_armature[BOTH] = 0.6, 0.028
    model.geom_solref = 0.01, 1.0
    return model


class Desk:
    """The physics of one run. Positions going in and out are the encoders', a row for each arm."""

    def __init__(
        self,
        base: Base,
        conditions: Sequence[Conditions],
        start: np.ndarray,
        prop: Prop | None = None,
    ) -> None:
        self._model = model = _compiled().__copy__()
        other, shared = model.body("other base_link"), conditions[0]
        other.pos, other.quat = (base.x, base.y, 0.0), _about_z(base.yaw)
        model.actuator_gainprm[:, 0] = shared.servo.stiffness
        model.actuator_biasprm[:, 1] = -shared.servo.stiffness
        model.geom_friction[:, 0] = shared.friction
        self._held = HELD_OUT if prop and prop.position[2] > 2 * prop.size[2] else 0.0
        if prop:
            body, squares = model.body("prop"), np.square(prop.size)
            body.pos, body.mass = prop.position, prop.mass
            body.inertia = prop.mass * (squares.sum() - squares) / 3
            model.geom("prop").size, model.geom("prop").friction[:2] = prop.size, (0.8, 0.005)
            model.qpos0[BOTH.stop :] = *prop.position, *_about_z(prop.yaw)
            model.dof_solimp[:, :2] = model.geom_solimp[:, :2] = RIGID
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self.data = mujoco.MjData(model)
        self._zeros = np.concatenate([each.zeros for each in conditions])
        self._gear_friction = shared.gear_friction
        self.data.qpos[BOTH] = self._goal = start.ravel() + self._zeros
        self._profile = Profile(shared.servo, self._goal, STEP, BUS_LAG)
        self._history = deque([self._goal.copy()], round(shared.latency / STEP) + 1)
        roots = model.body_rootid[model.geom_bodyid]
        self._sides = (roots == model.body("base_link").id) + 2 * (roots == other.id)
        self._impact, self._forces = 0.0, [0.0]
        mujoco.mj_forward(model, self.data)

    def measure(self) -> list[list[float]]:
        """Return what the encoders read, a latency ago."""
        ticks = ((self._history[0] - self._zeros) / TICK).round()
        return (ticks * TICK).reshape(2, -1).tolist()

    def command(self, arm: int, positions: Sequence[float]) -> None:
        """Send one arm new goals."""
        self._goal = self._goal.copy()
        self._goal[ARMS[arm]] = positions + self._zeros[ARMS[arm]]

    def step(self) -> None:
        """Let `STEP` pass."""
        model, data = self._model, self.data
        data.ctrl = self._profile.step(self._goal)
        friction = IDLE_FRICTION + self._gear_friction * abs(data.actuator_force)
        model.dof_frictionloss[BOTH] = friction
        if self._held and data.time < self._held:
            data.qpos[BOTH.stop :], data.qvel[BOTH.stop :] = model.qpos0[BOTH.stop :], 0.0
        for _ in range(SUBSTEPS):
            mujoco.mj_step(model, data)
            rows = self._between_the_arms()
            self._impact = max(self._impact, -float(data.efc_vel[rows].min(initial=0.0)))
        self._forces.append(float(data.efc_force[rows].sum()))
        self._history.append(data.qpos[BOTH].copy())

    def touch(self, poses: np.ndarray) -> bool:
        """Put the arms at these poses, and return whether they overlap."""
        self.data.qpos[BOTH] = poses.ravel() + self._zeros
        mujoco.mj_kinematics(self._model, self.data)
        mujoco.mj_collision(self._model, self.data)
        return bool((self._sides[self.data.contact.geom].sum(axis=1) == 3).any())

    def _between_the_arms(self) -> np.ndarray:
        """Return the solver's rows for the contacts of one arm with the other."""
        contacts = self.data.contact
        mutual = self._sides[contacts.geom].sum(axis=1) == 3
        return contacts.efc_address[mutual & (contacts.efc_address >= 0)]

    def harm(self) -> Harm:
        """Return what the arms have done to each other."""
        window = round(HOLD_TIME / STEP)
        held = np.convolve(self._forces, np.full(window, 1 / window)).max()
        return Harm(self._impact, float(held), 0.0)


def governors(base: Base | None) -> list[Governor]:
    """Return one for each arm, with default parameters. With no `base`, neither knows the other."""
    places = (base, base.inverse()) if base else (Base(0.0, 0.0, 0.0),) * 2
    named = [{f"other_arm.{key}": float(v) for key, v in p._asdict().items()} for p in places]
    return [Governor(load_config(parameters)) for parameters in named]


def play(desk: Desk, asked: np.ndarray, rate: int, guards: Sequence[Governor]) -> np.ndarray:
    """Stream `asked`, a pair of poses for each step. Return where the prop was at each."""
    frames, seen = 0, []

    def obey(arm: int, decision: Decision) -> None:
        if decision.output is not None:
            desk.command(arm, decision.output)

    for step, poses in enumerate(asked):
        now, due = 100.0 + step * STEP, step * STEP * rate >= frames - 1e-9
        frames += due
        measured = desk.measure() if due else ()
        for arm, pose in enumerate(poses.tolist()):
            if due and not guards:
                desk.command(arm, pose)
            elif due:
                obey(arm, guards[arm].feedback(JOINTS, measured[arm], now))
                guards[arm].other_arm(JOINTS, measured[1 - arm], now)
                obey(arm, guards[arm].joint_command(JOINTS, pose, now, now))
            if guards and guards[arm].moving and step % TICKS == 0:
                obey(arm, guards[arm].tick(now))
        desk.step()
        seen.append(desk.data.qpos[BOTH.stop :][:3].copy())
    return np.array(seen)


def _about_z(yaw: float) -> tuple[float, float, float, float]:
    return np.cos(yaw / 2), 0.0, 0.0, np.sin(yaw / 2)
