"""Inverse kinematics that stays calm: each frame takes one bounded step from the last command."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from so101_governor.core.config import Allowance, Solution
from so101_governor.core.geometry import Pose, Quaternion, angle_between
from so101_governor.core.settings import Settings
from so101_governor.robot.ik_anatomy import FRONT, Anatomy
from so101_governor.robot.ik_descent import (
    CONVERGED,
    HEAVY,
    LIGHT,
    PAN_AXIS,
    Descent,
    Limits,
    Outcome,
    Posture,
)
from so101_governor.robot.ik_roll import best_roll, hand_roll
from so101_governor.robot.ik_scout import FRAMES, TRIES, Scout, Search
from so101_governor.robot.kinematics import Chain
from so101_governor.robot.model import Joint
from so101_governor.robot.workspace import Workspace, build_workspace

MET = 5e-4  # m
PULL = 1e-4
ALIGNED = 1e-5
STILL = 1e-5
SETTLE = 1.5
REST_SHARE = 0.02
WALK = 0.5
CLIMB = 0.1


def build_kinematics(joints: Mapping[str, Joint], settings: Settings) -> "Solver":
    """Return the kinematics from `base_frame` to `tool_frame`."""
    return Solver(Chain(joints, settings), settings, build_workspace(joints, settings))


@dataclass
class Memory:
    posture: Posture
    anchor: Pose
    hand: Quaternion
    roll: float
    front: float = -math.inf
    rested: float = 0.0
    asleep: bool = False
    lost: bool = False
    strayed: bool = False
    search: Search | None = None
    walking: bool = False
    cause: str = ""
    boundary: str = ""


class Solver:
    def __init__(self, chain: Chain, settings: Settings, workspace: Workspace | None) -> None:
        self._chain = chain
        self._settings = settings
        self._workspace = workspace
        self._anatomy = Anatomy(chain, settings)
        self._descent = Descent(chain, self._anatomy, workspace.boundaries if workspace else ())
        self._scout = Scout(self._anatomy, self._descent)

    def tool_pose(self, positions):
        return self._chain.frames(positions).pose

    def solve(self, start, target, allowance, memory):
        an = self._anatomy
        follow = self._settings.follow_orientation
        start = list(start)
        if memory is None:
            here = self._descent.posture(start)
            m = Memory(
                here,
                target,
                here.frames.pose.orientation,
                start[an.roll] if an.roll is not None else 0.0,
            )
            obeyed = True
        else:
            m = Memory(**vars(memory))
            known = m.posture.positions
            obeyed = known == start or all(
                known[l.driver] == start[l.driver] for l in self._chain.links
            )
            here = Posture(start, m.posture.frames) if obeyed else self._descent.posture(start)
        pose = here.frames.pose
        error = math.dist(pose.position, target.position)
        angle = angle_between(pose.orientation, target.orientation) if follow else 0.0
        radius = REST_SHARE * error if m.lost else 0.0
        if math.dist(m.anchor.position, target.position) > radius + 1e-9 or (
            follow
            and angle_between(m.anchor.orientation, target.orientation) > radius / an.reach + 1e-9
        ):
            m.anchor, m.rested, m.asleep = target, 0.0, False
            if m.search and m.search.frames >= FRAMES * TRIES:
                m.search = None
        else:
            m.rested += min(allowance.dt, min(allowance.joints) / 3.0, allowance.linear / 1.0)
        if error < CONVERGED and angle < ALIGNED:
            m.lost = m.strayed = m.walking = False
            m.search = None
            m.cause = m.boundary = ""
            return self._answer(here, here, target, m, "")
        if not allowance.linear or not min(allowance.joints):
            return self._answer(here, here, target, m, "tool")
        m.front = min(FRONT, max(m.front, an.front(here.frames)[1]))
        limits = Limits(
            an.bounds(start), m.front, [0.9 * r for r in allowance.joints], allowance.angular
        )
        roll = None
        roll_slowed = False
        if an.roll is not None and follow and not m.asleep:
            best = None if m.lost or m.walking else best_roll(an, here, target.orientation, m.roll)
            if best is None:
                best = m.roll + hand_roll(an, m.hand, target.orientation)
            low, high = limits.bounds[an.roll]
            m.roll = min(max(best, low), high)
            most = min(allowance.joints[an.roll] * 0.999999, allowance.angular)
            at = start[an.roll]
            roll = min(max(m.roll, at - most), at + most)
            roll_slowed = roll != m.roll
            m.hand = target.orientation
        end = here
        stuck = m.asleep
        if not m.asleep and not m.walking:
            turning = follow and not m.lost
            out = self._descent.run(
                here, target, limits, roll=roll, turning=turning, damping=HEAVY if m.lost else LIGHT
            )
            if turning and out.error > PULL:
                plain = self._descent.run(
                    here,
                    target,
                    limits,
                    roll=roll if out.error > MET else None,
                    turning=False,
                    damping=LIGHT,
                )
                if plain.error < out.error - 0.5 * PULL:
                    out = plain
            m.lost = out.error > MET
            m.strayed = m.strayed or m.lost
            m.cause, m.boundary = self._why(out, limits) if m.lost else ("", "")
            end = out.posture
            moved = max(abs(a - b) for a, b in zip(end.positions, start))
            gain = 0.0
            if m.lost:
                stuck = error - out.error < 0.1 * error
            elif m.strayed or m.rested > SETTLE:
                before = (
                    math.hypot(*self._descent.turn_error(here.frames, target)) if follow else 0.0
                )
                after = math.hypot(*self._descent.turn_error(end.frames, target)) if follow else 0.0
                stuck = after > 0.005 and before - after < 0.02 * min(allowance.joints)
                if after < 0.005:
                    m.strayed = False
                gain = angle - angle_between(end.frames.pose.orientation, target.orientation)
            if moved < STILL or (
                m.rested > SETTLE and obeyed and (m.lost or (error < PULL and gain < 0.1 * moved))
            ):
                end = here
                m.asleep = m.rested > SETTLE
        if m.walking:
            out = self._scout.follow(m.search.outcome.posture, target, roll, follow)
            m.search = Search(out, m.search.frames)
            m.walking = out.error < MET
        elif stuck and m.strayed and math.dist(target.position, here.frames.points[0]) < an.reach:
            if not m.search or m.search.frames < FRAMES * TRIES:
                m.search = self._scout.advance(m.search, here, target, roll, follow)
                out = m.search.outcome
                good = out.error < PULL and (
                    m.lost
                    or math.hypot(*self._descent.turn_error(out.posture.frames, target)) < 0.005
                )
                if good and self._workspace:
                    good = self._workspace.limit_step(start, out.posture.positions)[0] == 1.0
                m.walking = good
            elif not m.lost:
                m.strayed = False
        elif not stuck:
            m.search = None
        if m.walking:
            goal = list(start)
            for i in an.placing:
                goal[i] = m.search.outcome.posture.positions[i]
            end = self._descent.posture(goal)
            allowance = allowance._replace(joints=[WALK * r for r in allowance.joints])
            m.cause, m.boundary, m.asleep, m.rested = (
                "the arm is changing to a posture that reaches it",
                "",
                False,
                0.0,
            )
        end, slowed = self._paced(here, end, allowance)
        if m.walking and not slowed:
            m.walking = m.lost = False
            m.search = None
        if self._workspace and end is not here:
            for _ in range(3):
                share, name = self._workspace.limit_step(start, end.positions)
                if share == 1.0:
                    break
                m.walking = False
                end = self._between(here, end, 0.5)
                travel = max(map(math.dist, here.frames.points, end.frames.points))
                end = self._paced(
                    here, self._descent.lift(here, end, limits, CLIMB * travel), allowance
                )[0]
                slowed = slowed or "tool"
        if roll_slowed and not slowed:
            slowed = self._settings.joints[an.roll]
        return self._answer(here, end, target, m, slowed)

    def _between(self, a, b, share):
        return self._descent.posture(
            [p + share * (q - p) for p, q in zip(a.positions, b.positions)]
        )

    def _paced(self, here, end, allowance):
        stretch, i = max(
            (abs(b - a) / most, i)
            for i, (a, b, most) in enumerate(zip(here.positions, end.positions, allowance.joints))
        )
        slowed = ""
        if stretch > 1.0:
            end, slowed = self._between(here, end, 0.999999 / stretch), self._settings.joints[i]
        for _ in range(4):
            moved = math.dist(here.frames.pose.position, end.frames.pose.position)
            if moved <= allowance.linear:
                break
            end, slowed = self._between(here, end, 0.999 * allowance.linear / moved), "tool"
        return end, slowed

    def _why(self, out, limits):
        for name in out.fences:
            if name != PAN_AXIS:
                return f"the arm is against {name}", name
        if out.fences:
            return "singularity: the tool stays in front of the pan axis", ""
        for i in self._anatomy.placing:
            low, high = self._anatomy.limits[i]
            if not low + STILL < out.posture.positions[i] < high - STILL:
                return f"joint limit: {self._settings.joints[i]} is at its limit", ""
        return "out of reach", ""

    def _answer(self, here, end, target, m, slowed):
        m.posture = end
        pose = end.frames.pose
        return Solution(
            list(end.positions),
            math.dist(pose.position, target.position),
            angle_between(pose.orientation, target.orientation),
            m.cause,
            m,
            math.dist(here.frames.pose.position, pose.position),
            slowed,
            m.boundary,
        )
