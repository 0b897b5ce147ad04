"""What a caller that can read the servos may ask for: to ease a joint, and to name a stop."""

import pytest
from scene import PAN, Scene, at

from so101_governor import Governor, GovernorError, load_config


class Pushing:
    """An arm whose `joint` is held at 0, and commanded to `goal`: too little to be a stall."""

    def __init__(self, joint, goal, **parameters):
        self.governor = Governor(load_config(parameters))
        self.joints, self.now, self.sent = self.governor.config.settings.joints, 0.0, []
        self.i = self.joints.index(joint)
        self.run(1.0, goal)

    def run(self, seconds, goal=None):
        for _ in range(round(seconds * 50)):
            self.now += 0.02
            decisions = [self.governor.feedback(self.joints, [0.0] * 6, self.now)]
            if goal is not None:
                target = [goal * (i == self.i) for i in range(6)]
                decisions.append(self.governor.array_command(target, self.now))
            self.sent += [d.output[self.i] for d in decisions if d.output]


@pytest.mark.parametrize(("joint", "goal"), [("shoulder_pan", -0.06), ("gripper", 0.2)])
def test_an_eased_joint_is_capped_until_its_target_comes_back(joint, goal):
    arm = Pushing(joint, goal)
    assert arm.sent[-1] == goal
    decision = arm.governor.ease(joint, abs(goal) / 5, "it is hot", arm.now)
    assert decision.state == "stalled"
    assert [e.message[:10] for e in decision.events if e.kind == "stall"] == ["it is hot."]
    arm.run(0.5, goal)
    assert arm.sent[-1] == pytest.approx(goal / 5)
    arm.run(0.5, 0.0)
    assert (arm.governor.state, arm.sent[-1]) == ("following", 0.0)


def test_a_joint_is_eased_during_a_stop_that_names_its_cause():
    arm = Pushing("gripper", 0.2)
    stop = arm.governor.stop(arm.now, "a hot servo")
    assert stop.events[0][1:] == ("stopped by a hot servo", False)
    assert arm.governor.explain().startswith("stopped by a hot servo;")
    arm.governor.ease("gripper", 0.05, "it is hot", arm.now)
    arm.run(0.5)
    assert arm.sent[-1] == pytest.approx(0.05)


def test_easing_never_sends_a_joint_further():
    arm = Pushing("shoulder_pan", 0.04)
    assert arm.governor.ease("shoulder_pan", 0.05, "it is hot", arm.now).events == ()
    arm.run(0.5, 0.04)
    assert (arm.governor.state, max(arm.sent)) == ("following", 0.04)


@pytest.mark.parametrize(("joint", "slack"), [("wheel", 0.05), ("gripper", -0.1)])
def test_easing_takes_only_a_joint_and_a_slack_that_make_sense(joint, slack):
    with pytest.raises(GovernorError, match="ease takes one of shoulder_pan, "):
        Governor(load_config()).ease(joint, slack, "it is hot", 0.0)


def test_a_joint_may_be_eased_to_where_it_stands_and_stays_so_under_new_parameters():
    arm = Pushing("shoulder_pan", 0.25, stall_error=0.0)
    arm.governor.ease("shoulder_pan", 0.0, "it is hot", arm.now)
    arm.governor.reconfigure(load_config({"stall_error": 0.0, "max_lead": 0.7}), arm.now)
    arm.run(0.5, 0.25)
    assert arm.sent[-1] == 0.0
    said = "it is hot. Its command is capped at 0.000 rad until it is sent back."
    assert arm.governor.explain() == said


@pytest.mark.parametrize("why", ["shadow", "inactive"])
def test_an_arm_that_does_not_hold_our_command_is_not_eased(why):
    arm = Pushing("shoulder_pan", 0.25, shadow=why == "shadow")
    if why == "inactive":
        arm.governor.deactivate(arm.now)
    assert arm.governor.ease("shoulder_pan", 0.05, "it is hot", arm.now).events == ()


def test_a_joint_is_eased_on_the_side_that_it_pushes_toward():
    scene = Scene(start=at(PAN, -1.0), follower=None).engaged()
    scene.sweep(PAN, -0.75)
    scene.request("ease", "shoulder_pan", 0.05, "it is hot")
    assert "capped at -0.950 rad" in scene.governor.explain()
