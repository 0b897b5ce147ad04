"""What `check --live` makes of a survey. Taking one is in test_live_check.py."""

import pytest

from so101_governor.contract.document import read_contract
from so101_governor.contract.edges import JOINT_STATE, PORTS, TRAJECTORY, live_ports
from so101_governor.contract.live_rules import (
    compare_parameters,
    judge_graph,
    judge_timing,
    timing_rows,
)
from so101_governor.contract.survey import Controller, Peer, Survey, Traffic
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.validation import read_settings

CONTRACT = read_contract(None)


@pytest.fixture
def survey():
    """A healthy graph."""
    values = {"state": "following", "lifecycle": "active", "rejected": "4"}
    survey = Survey("/so101_governor", first=dict(values), last=values)
    survey.traffic = {edge: Traffic(f"/{edge}") for edge in live_ports("forward")}
    for edge, rate in (("joint_command", 30), ("joint_states", 100)):
        traffic = survey.traffic[edge]
        traffic.publishers = [Peer(f"/{edge}_node", JOINT_STATE)]
        traffic.arrivals = [i / rate for i in range(3 * rate)]
        traffic.ages = [0.002] * 3 * rate
        traffic.names = set(SO101_JOINTS)
    survey.traffic["commands"].subscribers = [Peer("/fpc", PORTS["commands"].message_type)]
    survey.controllers = [Controller("/fpc", list(SO101_JOINTS), "active", 100)]
    return survey


def said(survey, **parameters):
    findings = [*judge_graph(survey, read_settings(parameters)), *judge_timing(CONTRACT, survey)]
    assert all(finding.remedy for finding in findings)
    return "\n".join(
        f"{'FAIL' if f.failed else 'warn'} {f.subject}: {f.problem} -> {f.remedy}" for f in findings
    )


def test_a_healthy_graph_has_no_findings(survey):
    assert said(survey) == ""


def test_rate_jitter_and_gap_are_what_was_measured(survey):
    traffic = survey.traffic["joint_command"]
    traffic.arrivals = [0.0, 0.01, 0.2, 0.21, 0.4]
    assert next(timing_rows(CONTRACT, survey))[2:] == ("30", "10.0", "2.0", "90.0", "190.0")
    assert "it runs at 10.0 Hz, and the contract says 30" in said(survey)
    assert "90 ms of jitter" in said(survey)
    assert "deadline" not in said(survey)
    traffic.silence = 1.5
    assert "silent for 1.50 s, past its deadline of 1 s" in said(survey)


def test_an_offset_clock_matters_only_when_clocks_are_said_to_be_synced(survey):
    survey.traffic["joint_command"].ages = [3600.0] * 9
    assert said(survey) == ""
    assert "FAIL joint_command: stamps are +3600.000 s old" in said(survey, synced_clocks=True)
    survey.traffic["joint_command"].ages.append(3600.3)
    assert "0.300 s later than usual" in said(survey)


def test_a_second_publisher_to_the_controller_is_expected_in_shadow_mode(survey):
    survey.traffic["commands"].publishers = [Peer("/policy", PORTS["commands"].message_type)]
    assert "FAIL commands: /policy bypasses" in said(survey)
    assert said(survey, shadow=True) == ""


def test_a_controller_that_dropped_out_or_runs_slowly_fails(survey):
    survey.controllers = [Controller("/fpc", list(SO101_JOINTS), "inactive", 50)]
    assert "/fpc is inactive -> run `ros2 control switch_controllers --activate fpc`" in said(
        survey
    )
    assert "FAIL bus: update_rate is 50 Hz" in said(survey)


def test_after_a_lost_reply_nobody_is_told_to_activate_the_driver(survey):
    survey.controllers = [Controller("/left/fpc", list(SO101_JOINTS), "inactive", 100)]
    survey.traffic["joint_states"].arrivals = []
    assert said(survey).count("support the arm, and launch again") == 2
    assert "ros2 control" not in said(survey)


def test_a_trajectory_controller_goes_by_names_and_may_lack_the_gripper(survey):
    survey.traffic["commands"].subscribers = [Peer("/jtc", TRAJECTORY)]
    survey.controllers = [Controller("/jtc", sorted(SO101_JOINTS[:5]), "active", 100)]
    assert "nothing passes -> set controller_type to trajectory" in said(survey)
    assert "joint order" in said(survey, controller_type="trajectory")
    assert said(survey, controller_type="trajectory", gripper_controller_type="forward") == ""
    survey.traffic["commands"].subscribers = survey.controllers = []
    survey.heard_elsewhere = {TRAJECTORY: ["/arm/joint_trajectory"]}
    assert "or set controller_type to trajectory for /arm/joint_trajectory" in said(survey)


def test_a_planner_is_a_source(survey):
    survey.traffic["joint_command"] = Traffic("/joint_command")
    assert "FAIL sources: nobody publishes" in said(survey)
    survey.action_clients = True
    assert said(survey) == ""
    survey.action_clients = False
    survey.traffic["joint_trajectory"] = Traffic("/plans", [Peer("/p", TRAJECTORY)], [], [0.0])
    assert said(survey) == ""


def test_a_warning_that_only_the_governor_knows_of_is_passed_on(survey):
    survey.message = "idle: waiting | slow.yaml sets nothing; put it under `/**:`"
    assert said(survey) == "warn governor: slow.yaml sets nothing -> put it under `/**:`"


def test_a_silent_leader_fails_and_a_silent_policy_does_not(survey):
    traffic = survey.traffic["joint_command"]
    traffic.arrivals = []
    assert said(survey).startswith("warn sources: /joint_command_node sent nothing")
    traffic.publishers = [Peer("/leader/joint_state_broadcaster", JOINT_STATE)]
    assert said(survey).startswith("FAIL sources: /leader/joint_state_broadcaster sent nothing")
    assert "the leader's power and cable, support the arm, and launch again" in said(survey)


def test_a_follower_that_is_silent_or_misnamed_fails(survey):
    survey.traffic["joint_states"].names = {"1", "2"}
    assert "FAIL joint_states: /joint_states lacks shoulder_pan, " in said(survey)
    survey.traffic["joint_states"].arrivals = []
    assert "FAIL joint_states: /joint_states_node sent nothing" in said(survey)
    assert "FAIL" not in said(survey, require_feedback=False)


def test_the_leaders_names_are_held_to_input_name(survey):
    assert "lacks Jaw" in said(survey, **{"joint.gripper.input_name": "Jaw"})


def test_the_governors_own_state_and_rejections_are_passed_on(survey):
    survey.last |= {"rejected": "7", "last_rejection": "jump: too far; fix the source"}
    assert said(survey).endswith("rejected 3 frames, the last as jump: too far -> fix the source")
    survey.last["state"], survey.message = "inactive", "inactive: not active; activate the node"
    for lifecycle, remedy in (
        ("unconfigured", "ros2 lifecycle set /so101_governor configure, then activate"),
        ("inactive", "ros2 lifecycle set /so101_governor activate"),
        ("finalized", "start it again"),
    ):
        survey.last["lifecycle"] = lifecycle
        assert said(survey).endswith(f"-> {remedy}")


def test_two_nodes_of_one_name_fail(survey):
    survey.copies = 2
    assert "FAIL /so101_governor: 2 nodes have this name" in said(survey)


def test_a_parameter_file_that_the_node_does_not_run_with_fails():
    given = {"max_lead": 0.5, "max_joint_velocity": 5, "use_sim_time": False}
    (finding,) = compare_parameters(given, read_settings({}))
    assert (finding.failed, finding.subject) == (True, "max_lead")
