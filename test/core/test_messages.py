"""The words that an operator reads: each names the joint, the numbers and the remedy."""

import math

import pytest
from scene import GRIPPER, JOINTS, PAN, SENDER_CLOCK, ZERO, Scene, at

from so101_governor import Governor, load_config

UPRIGHT = (0.0, 0.0, 0.0, 1.0)
ALL = "shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper"
HOLDS = (
    "The arm holds until the input jumps back{}; if such steps are meant, raise the reject_* limits"
)


def pose(scene, dx=0.0, orientation=None, frame="base_link"):
    (x, y, z), own = scene.governor.tool_pose()
    return scene.governor.pose_command((x + dx, y, z), orientation or own, frame, 0.0, scene.now)


def synced(scene, age):
    return scene.governor.joint_command(JOINTS, ZERO, SENDER_CLOCK, scene.now, SENDER_CLOCK + age)


def silent_feedback(scene):
    scene.feed(ZERO)
    scene.feeding = False
    return scene.send(ZERO, after=0.3)


CASES = [
    ({}, lambda s: s.send([0.0], names=JOINTS), "malformed", "the message has 6 names and 1 positions; give one position for each name"),
    ({}, lambda s: s.send([0.0] * 4, names=JOINTS[2:]), "malformed", "the message lacks shoulder_pan, shoulder_lift; it has elbow_flex, wrist_flex, wrist_roll, gripper. Send every joint, or change the parameters that name them"),
    ({}, lambda s: s.send([], names=()), "malformed", f"the message lacks {ALL}; it has no names. Send every joint, or change the parameters that name them"),
    ({}, lambda s: s.send([0.0] * 8, names=JOINTS + JOINTS[4:]), "malformed", "the message repeats wrist_roll, gripper; name each joint once"),
    ({}, lambda s: s.send_array([]), "malformed", f"the array has 0 values; give 6, for {ALL}"),
    ({}, lambda s: s.send(at(PAN, 360.0)), "out_of_range", "shoulder_pan is 360 rad, far outside its limits of -1.920 to 1.920. The numbers look like degrees or normalised values; send radians, or set input_units"),
    ({}, lambda s: s.send_array(at(GRIPPER, -361.0)), "out_of_range", "gripper is -361 rad, far outside its limits of -0.175 to 1.745. The numbers look like ticks; send radians"),
    ({}, lambda s: (s.send(ZERO, stamp=5.0), s.send(ZERO, stamp=5.0))[1], "duplicate", "the frame stamped 5.000 s came twice; give each frame its own stamp"),
    ({}, lambda s: (s.send(ZERO, stamp=5.0), s.send(ZERO, stamp=4.0))[1], "reordered", "the stamp is 1.000 s older than the last one; look for a second publisher, or a clock that was set back"),
    ({}, lambda s: s.engaged().send(ZERO, 0.9, late=0.5), "stale", "the frame came 0.500 s later than usual, and max_age is 0.25 s; check the network and the sender's clock"),
    ({"synced_clocks": True}, lambda s: synced(s, -0.5), "future", "the frame came 0.500 s earlier than its stamp, and max_age is 0.25 s; synchronise the clocks or turn synced_clocks off"),
    ({}, lambda s: s.engaged().send(at(PAN, 1.0), 0.1), "jump", "shoulder_pan jumped 1.000 rad, from 0.000 to 1.000, where 0.700 is allowed. " + HOLDS.format(", or stays there for 1.0 s")),
    ({"max_consecutive_rejections": 0}, lambda s: (pose(s), pose(s, 0.2))[1], "jump", "the position jumped 0.200 m, where 0.050 is allowed. " + HOLDS.format("")),
    ({}, lambda s: (pose(s, 0, UPRIGHT), pose(s, 0, (1, 0, 0, 0)))[1], "jump", "the orientation jumped 3.142 rad, where 0.500 is allowed. " + HOLDS.format(", or stays there for 1.0 s")),
    ({}, lambda s: [s.send(at(PAN, p)) for p in (0, 1, -1, 0)][-1], "unsettled", "the input has jumped repeatedly; it is followed again once it has been steady for 0.10 s"),
    ({}, lambda s: s.send(at(PAN, 1.5)), "gap", "shoulder_pan is at 0.000 rad and its target at 1.500: 1.50 rad apart, and max_engage_gap is 1. Check for an encoder wrap, a reversed joint or a wrong calibration. Decrease the source's shoulder_pan by about 86 degrees, or call ~/engage to go there slowly"),
    ({}, lambda s: (pose(s, 0.2), s.send_gripper(0.1))[1], "gap", "the target is 0.200 m from the tool, and max_engage_distance is 0.15. Anchor the source on ~/tool_pose, or call ~/engage to go there slowly"),
    ({}, silent_feedback, "no_feedback", "the measured position is 0.30 s old, too old to start from; publish joint_states more often than every max_age = 0.25 s"),
    ({}, lambda s: Scene(feeding=False).send(ZERO), "no_feedback", "no feedback on joint_states; check the follower, its cable and the topic"),
    ({}, lambda s: Scene({"require_feedback": False}, feeding=False).send_pose(((0, 0, 0), UPRIGHT)), "no_feedback", "where the arm is, is not known; send joint_states"),
    ({}, lambda s: pose(s, frame="world"), "wrong_frame", "the pose is in 'world' and base_frame is 'base_link'; transform it first, or set base_frame"),
    ({}, lambda s: pose(s, orientation=(0, 0, 0, 0)), "malformed", "the quaternion is zero; no rotation is w = 1"),
    ({}, lambda s: s.send_pose(((0, 0), UPRIGHT)), "malformed", "give a position x, y, z and a quaternion x, y, z, w"),
    ({}, lambda s: s.send_pose(((0, 0, 0), UPRIGHT[1:])), "malformed", "give a position x, y, z and a quaternion x, y, z, w"),
    ({}, lambda s: s.send_pose(((0, math.inf, 0), UPRIGHT)), "non_finite", "the pose is (0.0, inf, 0.0), (0.0, 0.0, 0.0, 1.0); fix the source"),
    ({}, lambda s: Scene(kinematics=None, no_kinematics="why").send_pose(((0, 0, 0), UPRIGHT)), "malformed", "poses cannot be used: why"),
    ({"gripper_joint": ""}, lambda s: s.send_gripper(0.1), "malformed", "there is no gripper to command; set gripper_joint"),
    ({}, lambda s: s.send_gripper(math.nan), "non_finite", "gripper is nan; fix the source"),
    ({}, lambda s: s.send_gripper(50.0), "out_of_range", "gripper is 50 rad, far outside its limits of -0.175 to 1.745. The numbers look like degrees or normalised values; send radians"),
]  # fmt: skip


@pytest.mark.parametrize("case", range(len(CASES)))
def test_a_rejection_says_what_is_wrong_and_what_to_do(case):
    parameters, provoke, reason, message = CASES[case]
    decision = provoke(Scene(parameters))
    assert (decision.reason, decision.message, decision.output) == (reason, message, None)


def test_unusable_feedback_is_explained_until_it_is_mended():
    scene = Scene(feeding=False)
    scene.feed(at(PAN, 90.0), plausible=False)
    assert scene.governor.explain() == (
        "joint_states cannot be used: shoulder_pan is 90 rad, far outside its limits of -1.920 to"
        " 1.920. The numbers look like degrees or normalised values; check the driver's offsets and"
        " the transmissions"
    )
    scene.feed(ZERO)
    scene.feed(ZERO)
    scene.wait(0.6)
    assert scene.governor.explain().startswith("no feedback")


@pytest.mark.parametrize(
    ("moves", "advice"),
    [
        (
            False,
            "No joint responds: the controller or the torque is probably off. If both are on,"
            " look for an obstacle.",
        ),
        (True, "Clear the obstacle or command it back; if there is none, check the torque."),
    ],
)
def test_a_stall_says_where_and_what_to_look_at(moves, advice):
    scene = Scene(follower=None)
    scene.hold(at(PAN, 0.9), 0.1)
    scene.measured = at(PAN, 0.1 * moves)
    scene.hold(at(PAN, 0.9), 1.5)
    where = f"stalled at {0.1 * moves:.3f} rad, and is backed off"
    assert scene.governor.explain() == f"shoulder_pan {where}. {advice}"


def test_each_request_is_on_record_as_the_operators():
    scene = Scene()
    scene.request("engage")
    scene.send(at(PAN, 1.5))
    for request in ("engage", "stop", "reset"):
        scene.request(request)
    assert [(event.kind, event.message) for event in scene.events if event.by_operator] == [
        ("engage", "refused: the arm is not holding for a gap; it is idle: waiting for a command"),
        ("engage", "the next command will be approached slowly"),
        ("stop", "stopped by ~/stop"),
        ("reset", "the stop is released"),
    ]
    assert scene.request("activate").message == scene.request("estop", False).message == ""


def test_the_library_names_no_ros_topic_unless_it_is_given_those_words():
    governor = Governor(load_config())
    said = [governor.explain()]
    for now in (1.0, 1.01):
        governor.feedback(JOINTS, ZERO, now)
    said.append(governor.array_command(at(PAN, 1.5), 1.02).message.rpartition(", ")[2])
    for entry, *arguments in (("enable", False), ("stop",), ("estop", True), ("deactivate",)):
        getattr(governor, entry)(*arguments, 1.03)
        said.append(governor.explain())
    assert said == [
        "no feedback; check the follower and its cable",
        "or call engage() to go there slowly",
        "not enabled; call enable(True) more often than every 0.5 s",
        "stopped by request; call reset() to go on",
        "stopped by request; release the emergency stop, then call reset() to go on",
        "not active; call activate() (a stop is latched)",
    ]


REMEDY = "stamp it with its start, by a clock that agrees with ours, or with 0 for now"
TRAJECTORIES = [
    ({"names": ["gripper"] * 2}, f"the trajectory names a joint twice; the joints are {ALL}"),
    ({"names": []}, f"the trajectory names no joint; the joints are {ALL}"),
    ({"points": [(1.0, [0.0])]}, "point 0 has 1 position values for 6 joints; give one for each"),
    ({"points": [(9.0, at(PAN, -4.0))]}, "point 0: shoulder_pan is -4 rad, outside its limits of -1.920 to 1.920; plan within them"),
    ({"points": [(9.0, at(PAN, -5.5))]}, "point 0: shoulder_pan is -5.5 rad, outside its limits of -1.920 to 1.920; send radians"),
    ({"late": 3.0}, f"the trajectory ended 2.000 s before it came; {REMEDY}"),
    ({"points": [(0.0, at(PAN, 1.5)), (1.0, ZERO)]}, "shoulder_pan is at 0.000 rad and the trajectory starts at 1.500: 1.50 rad apart, and max_engage_gap is 1. Start it at the arm, or give its first point the time to get there, or call ~/engage and send it again to go there slowly"),
]  # fmt: skip


@pytest.mark.parametrize(("options", "message"), TRAJECTORIES, ids=range(len(TRAJECTORIES)))
def test_so_does_that_of_a_trajectory(options, message):
    scene = Scene()
    decision = scene.play(**{"points": [(1.0, ZERO)], **options})
    assert decision.message == message
    assert decision.reason != "gap" or scene.governor.explain() == message


def test_a_doubt_says_what_was_seen_and_what_to_look_for():
    scene = Scene(follower=None).engaged()
    scene.measured = at(PAN, 0.25)
    scene.wait(0.05)
    assert scene.events[-1][:2] == (
        "state",
        "following -> doubt: shoulder_pan has moved to 0.250 rad, away from its command of 0.000."
        " Another controller, a hand or a load has the arm, or the feedback is not its own; it"
        " starts again from where it comes to rest",
    )
    scene.feed(at(PAN, 1.25))
    assert scene.governor.explain() == (
        "the measurements contradict each other: shoulder_pan jumped 1.000 rad, from 0.250 to"
        " 1.250, where 0.350 is allowed. Look for a second source of feedback, or a bad encoder"
    )


def test_parking_is_on_record_too():
    scene = Scene()
    for request in ("park", "reset", "stop", "park"):
        scene.request(request)
    assert [event[:2] for event in scene.events if event.by_operator and event.kind != "stop"] == [
        ("park", "parking"),
        ("reset", "parking is over"),
        ("park", "refused: the arm is stopped: stopped by ~/stop; call ~/reset to go on"),
    ]
