"""What the core asks of the kinematics and the workspace that it is handed, on a gantry."""

import math

import pytest
from scene import FRAME, GRIPPER, JOINT_SPEED, LIFT, PAN, SENDER_CLOCK, UNFADED, ZERO, Scene, at

from so101_governor.core.decision import Solution
from so101_governor.core.geometry import Pose, angle_between

UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Gantry:
    """The first three joints are x, y and z. It notes each question; `answer` amends its own."""

    def __init__(self, **answer):
        self.answer = answer
        self.asked = []

    def tool_pose(self, positions):
        return Pose(tuple(positions[:3]), UPRIGHT)

    def solve(self, start, target, allowance, memory):
        self.asked.append((target, allowance, memory))
        positions = [*target.position, *start[3:]]
        return Solution(positions, 0.0, 0.0, "", len(self.asked))._replace(**self.answer)


class Wall:
    """The first joint, and with it x, may not exceed 0.5."""

    def around(self, positions, known):
        return ()

    def limit_step(self, start, end):
        return ((0.5 - start[0]) / (end[0] - start[0]), "wall") if end[0] > 0.5 else (1.0, "")

    def project(self, start, end, goal):
        return None

    def slide(self, start, target):
        assert start[0] <= 0.5
        return ((0.5, *target[1:]), "wall") if target[0] > 0.5 else (target, "")


def following(parameters=None, start=ZERO, **options):
    gantry = options.setdefault("kinematics", Gantry())
    scene = Scene(parameters, start, contact=None, **options)  # a gantry has no SO-101's bodies
    for _ in range(4):
        scene.send_pose((start[:3], UPRIGHT))
    return scene, gantry


def turned(angle):
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)


def test_a_joint_step_ends_at_a_boundary_and_the_gripper_goes_on():
    scene = Scene(start=[0.48, 0.1, 0, 0, 0, 0], workspace=Wall()).engaged()
    decision = scene.send([0.56, 0.14, 0, 0, 0, 0.1])
    assert decision.output == pytest.approx([0.5, 0.11, 0, 0, 0, 0.1])
    assert decision.clamps == [("wall", "workspace")]
    assert scene.send([0.45, 0.14, 0, 0, 0, 0.1]).band == "passed"


def test_a_blocked_step_may_be_projected_along_the_boundary():
    asked = []

    class Projecting(Wall):
        def project(self, start, end, goal):
            asked.append([*start, *end, *goal])
            return [start[0], *end[1:]]

    start, goal = [0.48, 0.1, 0, 0, 0, 0], [0.56, 0.3, 0, 0, 0, 0]
    decision = (
        Scene(JOINT_SPEED, start=start, workspace=Projecting(), contact=None).engaged().send(goal)
    )
    assert asked == [pytest.approx([*start, 0.56, 0.2, 0, 0, 0, 0, *goal], abs=1e-5)]
    assert decision.output == pytest.approx([0.48, 0.2, 0, 0, 0, 0], abs=1e-5)
    assert decision.clamps == [("shoulder_lift", "velocity"), ("wall", "workspace")]


def test_backing_off_does_not_cross_a_boundary():
    scene = Scene({"hold_on_doubt": False}, at(PAN, 0.3), follower=None, workspace=Wall()).engaged()
    scene.measured = at(PAN, 0.6)
    scene.wait(0.02)
    scene.measured = at(PAN, 0.9)
    scene.wait(0.6)
    assert scene.command == pytest.approx(at(PAN, 0.5))
    assert scene.state == "stalled"


def test_a_pose_slides_along_a_boundary():
    scene, _ = following(start=at(PAN, 0.49), workspace=Wall())
    decision = scene.send_pose(((0.52, 0.01, 0.0), UPRIGHT))
    assert (decision.output[:2], decision.clamps) == ([0.5, 0.01], [("wall", "workspace")])


def test_the_solver_gets_the_banded_pose_its_allowance_and_its_memory():
    scene, gantry = following()
    decision = scene.send_pose(((0.09, 0.0, 0.0), turned(0.6)))
    target, allowance, memory = gantry.asked[-1]
    assert target.position == pytest.approx((1.0 * FRAME, 0, 0), abs=1e-6)
    assert target.orientation == pytest.approx(turned(6.0 * FRAME), abs=1e-5)
    assert [allowance.dt, allowance.linear, allowance.angular, *allowance.joints] == pytest.approx(
        [FRAME, FRAME, 6 * FRAME, *[5 * FRAME] * 5, math.inf], abs=1e-5
    )
    assert (memory, decision.solution.memory) == (4, 5)
    assert decision.clamps == [("tool", "velocity")]
    assert scene.send_pose(((0.05, 0, 0), turned(0.6))).clamps == [("tool", "velocity")]
    scene.send_pose(((0.05, 0, 0), UPRIGHT), after=1.1)
    assert gantry.asked[-1][2] is None  # after an engage


@pytest.mark.parametrize("orientation", [True, False])
def test_the_pose_bands_have_a_time_budget(orientation):
    scene, gantry = following({"follow_orientation": orientation})
    scene.wait(0.09)
    for k in range(1, 7):
        stamp = scene.now - 0.09 + 0.03 * k + SENDER_CLOCK
        scene.governor.pose_command((0.029 * k, 0, 0), turned(0.17 * k), "", stamp, scene.now)
    assert gantry.asked[-1][0].position[0] == pytest.approx(0.1)
    assert angle_between(gantry.asked[-1][0].orientation, UPRIGHT) == pytest.approx(
        0.6 if orientation else 6 * 0.17
    )


def test_position_and_orientation_each_engage_slowly():
    gantry = Gantry()
    scene = Scene(kinematics=gantry)
    decisions = [scene.send_pose(((0.14, 0.0, 0.0), turned(2.0))) for _ in range(4)]
    assert decisions[0].clamps == [("tool", "engage")]
    shares = [0.0, 0.0, FRAME / 3, 2 * FRAME / 3]  # of the ramp, when each frame comes
    dts = [1 / 60, FRAME, FRAME, FRAME]
    for (_, allowance, _), share, dt in zip(gantry.asked, shares, dts, strict=True):
        assert allowance.linear == pytest.approx(dt * (1 + 9 * share) / 10, abs=1e-6)
        assert allowance.angular == pytest.approx(dt * (0.5 + 5.5 * share), abs=1e-6)
    for _ in range(45):
        decision = scene.send_pose(((0.14, 0.0, 0.0), turned(2.0)))
    assert (decision.band, decision.state) == ("passed", "following")
    assert gantry.asked[-1][1][2:] == pytest.approx((FRAME, 6 * FRAME), abs=1e-5)


@pytest.mark.parametrize(
    ("answer", "clamps"),
    [
        ({"cause": "far"}, [("tool", "reach")]),
        ({"cause": "far", "boundary": "wall"}, [("wall", "workspace")]),
        ({"slowed_by": "tool"}, [("tool", "velocity")]),
        ({"slowed_by": "elbow_flex"}, [("elbow_flex", "velocity")]),
    ],
)
def test_what_held_the_solver_back_is_counted(answer, clamps):
    scene, gantry = following()
    gantry.answer = answer
    assert scene.send_pose((ZERO[:3], UPRIGHT)).clamps == clamps


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("parameters", "limited"), [({}, True), ({"max_lead": 0}, False), ({"shadow": True}, False)]
)
def test_the_solver_is_asked_again_within_the_lead(side, parameters, limited):
    scene, gantry = following({"max_lead": 0.07, **parameters}, at(LIFT, 1.0), follower=None)
    for k in (1, 2):
        scene.send_pose(((0, 1 + side * 0.03 * k, 0), UPRIGHT))
    gantry.asked.clear()
    gantry.answer = {"slowed_by": "shoulder_lift"}
    decision = scene.send_pose(((0.01, 1 + side * 0.09, 0), UPRIGHT))
    assert len(gantry.asked) == 1 + limited
    assert decision.clamps[0] == ("shoulder_lift", "lead" if limited else "velocity")
    if limited:
        assert gantry.asked[1][1].joints[:3] == pytest.approx(
            [5 * FRAME, 0.01, 5 * FRAME], abs=1e-5
        )
        assert gantry.asked[1][2] == gantry.asked[0][2] == 6


@pytest.mark.parametrize(("distance", "reason"), [(0.15, None), (0.151, "gap")])
def test_a_pose_engages_within_max_engage_distance_or_when_let_in(distance, reason):
    scene = Scene(kinematics=Gantry())
    for _ in range(3):
        assert scene.send_pose(((distance, 0, 0), turned(3.0)), 0.01).reason == reason
    scene.request("engage")
    assert scene.send_pose(((distance, 0, 0), turned(3.0)), 0.01).reason is None
    assert Scene({"max_engage_distance": 0}).send_pose(((9, 0, 0), UPRIGHT)).reason is None


@pytest.mark.parametrize(("after", "dt"), [(0.001, 1 / 60), (0.05, 0.05), (0.3, 0.1)])
def test_gripper_commands_go_by_their_arrival(after, dt):
    scene, _ = following({"max_lead": 0})
    assert scene.send_gripper(1.0).output == at(GRIPPER, 5.0 / 60)
    scene.send_gripper(5.0 / 60)
    assert scene.send_gripper(1.5, after).output[GRIPPER] == pytest.approx(5.0 * (1 / 60 + dt))


def test_a_gripper_command_neither_ends_the_engage_nor_outlives_the_timeout():
    scene = Scene(kinematics=Gantry())
    scene.send_pose(((0.14, 0.0, 0.0), UPRIGHT))
    assert scene.send_gripper(0.0).state == "engaging"
    scene.send_gripper(1.7)
    scene.request("stop")
    scene.request("reset")
    held = scene.command[GRIPPER]
    assert scene.send_pose((ZERO[:3], UPRIGHT)).output[GRIPPER] == held


def test_a_good_gripper_command_ends_the_hold_for_a_bad_one_but_not_for_a_bad_pose():
    scene = Scene(kinematics=Gantry())
    assert [scene.send_gripper(p, 0.2).state for p in (math.nan, 0.0)] == ["holding", "engaging"]
    scene.send_pose((ZERO[:3], UPRIGHT))
    scene.send_pose(((math.nan, 0, 0), UPRIGHT))
    assert scene.send_gripper(0.0, 0.2).state == "holding"


def test_one_bad_gripper_command_among_good_ones_is_no_change_of_state():
    scene = Scene(kinematics=Gantry())
    assert len({scene.send_gripper(p).state for p in (0.0, math.nan, 0.0)}) == 1


def test_with_an_output_rate_the_gripper_joins_the_glide():
    scene, _ = following({"output_rate": 100})
    assert scene.send_pose(((0.05, 0, 0), UPRIGHT), 0.1).solution.positions[PAN] == 0.05
    assert scene.send_gripper(0.2, 0.0).output is None
    scene.wait(0.055)
    assert 0.015 < scene.command[PAN] < 0.035
    assert scene.command[GRIPPER] == pytest.approx(4 * scene.command[PAN])


def test_q_and_minus_q_reach_the_solver_as_one():
    for q in ((0.1, -0.5, 0.7, 0.5), (0.6, 0, -0.8, 0), (0, 0.6, -0.8, 0), (0, 0, 1, 0)):
        for sign in (1, -1):
            gantry = Gantry()
            scene = Scene({"follow_orientation": False}, kinematics=gantry)
            scene.send_pose((ZERO[:3], [sign * v for v in q]))
            assert gantry.asked[0][0].orientation == q


@pytest.mark.parametrize(
    ("x", "angle", "state"),
    [(0.009, 0.09, "engaging"), (0.011, 0, "holding"), (0, 0.11, "holding")],
)
def test_a_jump_onto_the_tool_is_a_clutch_taking_hold(x, angle, state):
    scene, gantry = following()
    gantry.answer = {"positions": ZERO, "cause": "far"}
    for k in range(1, 8):
        scene.send_pose(((0.03 * k, 0, 0), UPRIGHT))
    decision = scene.send_pose(((x, 0, 0), turned(angle)), after=0.101)
    assert (decision.state, decision.reason) == (state, "jump" if state == "holding" else None)


@pytest.mark.parametrize(("output_rate", "seconds"), [(0, 0.0), (100, 0.03)])
def test_the_solver_knows_of_a_spent_budget_unless_the_timer_spends_it(output_rate, seconds):
    scene, gantry = following({"output_rate": output_rate, "max_joint_velocity": 0.25})
    scene.wait(0.09)
    for k in range(1, 7):
        stamp = SENDER_CLOCK + scene.now - 0.09 + 0.03 * k
        scene.governor.pose_command((0.02 * k, 0, 0), UPRIGHT, "", stamp, scene.now)
    assert gantry.asked[-1][1].joints[0] == pytest.approx(0.25 * seconds, abs=1e-6)


def test_poses_can_share_the_receivers_wall_clock():
    scene = Scene({"synced_clocks": True}, kinematics=Gantry())
    decision = scene.governor.pose_command(ZERO[:3], UPRIGHT, "", 5000.0, scene.now, 5000.1)
    assert (decision.band, decision.age) == ("passed", pytest.approx(0.1))


def test_the_gripper_may_stand_anywhere_in_the_controllers_order():
    scene = Scene({"joints": ["gripper", "shoulder_pan", "elbow_flex"]}, [0.0, 0.1, 0.2])
    assert scene.send_gripper(0.001).output == [0.001, 0.1, 0.2]
    alone = Scene({"joints": ["gripper"]}, [0.0])
    assert [alone.send([p]).band for p in (1.7, -0.17)] == ["clamped"] * 2


def test_a_joint_that_comes_back_within_the_lead_is_not_held_up():
    scene, gantry = following({"max_lead": 0.07}, at(LIFT, 1.0), follower=None)
    scene.measured = at(LIFT, 0.8)
    gantry.asked.clear()
    assert scene.send_pose(((0, 0.98, 0), UPRIGHT)).band == "passed"
    assert len(gantry.asked) == 1
    scene.send_pose(((0, 0.99, 0), UPRIGHT))
    assert gantry.asked[-1][1].joints[LIFT] < 1e-6


@pytest.mark.parametrize(("back", "state"), [(0.1, "stalled"), (-0.01, "following")])
def test_under_poses_a_stall_lasts_until_the_joint_is_asked_back_to_where_it_stands(back, state):
    scene, _ = following(follower=None)
    for x in [*(k / 40 for k in range(20)), *[0.5] * 30]:
        scene.send_pose(((x, 0, 0), UPRIGHT))
    for k in range(60):
        scene.send_pose(((max(back, 0.5 - k / 40), 0, 0), UPRIGHT))
    assert scene.state == state


def test_a_blocked_step_may_be_projected_along_the_boundary_toward_its_goal():
    wall = Wall()
    wall.project = lambda start, end, goal: [start[0], *end[1:]] if goal[1] == 0.3 else None
    scene = Scene(JOINT_SPEED | UNFADED, at(PAN, 0.5), workspace=wall).engaged()
    decision = scene.send([0.55, 0.3, 0, 0, 0, 0])
    assert decision.output == pytest.approx([0.5, 0.1, 0, 0, 0, 0], abs=1e-5)
    assert scene.send([0.45, 0.3, 0, 0, 0, 0]).output[PAN] == 0.45


def test_the_solver_is_told_how_far_the_acceleration_limit_lets_each_joint_go():
    scene, gantry = following({"max_joint_acceleration": 9.0})
    for k in (1, 2):
        scene.send_pose(((0.005 * k, 0, 0), UPRIGHT))
    assert gantry.asked[-1][1].joints[:2] == pytest.approx([0.015, 0.01], abs=1e-5)


def test_a_step_of_the_gripper_alone_still_reports_the_last_poses_solution():
    scene, _ = following()
    solution = scene.send_pose(((0.01, 0, 0), UPRIGHT)).solution
    assert solution.positions[PAN] == 0.01
    assert scene.send_gripper(0.05).solution == solution
