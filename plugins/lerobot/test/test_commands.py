"""Teleoperation and its endings, by LeRobot's own commands on emulated buses."""

import json

import numpy as np
import pytest
import zmq
from emulator import (
    GOAL_VELOCITY,
    GRIPPER,
    JOINTS,
    LEKIWI,
    LIFT,
    PAN,
    REST,
    ROLL,
    TEMPERATURE,
    UPRIGHT,
    moved,
)
from helpers import FLIP, audit, degrees, folded, largest_step, near, records, report, sweep, wait

import so101_governor


def test_teleoperate_through_a_flip_a_stop_a_block_and_a_hot_servo(start, new_bus, home):
    follower, leader = new_bus(), new_bus()
    leader.script += [UPRIGHT] * 20 + [moved(ROLL, FLIP)] * 10 + [UPRIGHT] * 20
    run = start("teleoperate", follower, leader, fps=30, how="installed_command")
    run.until(lambda: not leader.script)
    assert len(follower.goals) > 25
    assert np.allclose([goal.ticks for goal in follower.goals], UPRIGHT, atol=1)
    assert len(run.told("rejected as jump: wrist_roll")) == 1

    run.press(" ")
    run.until(lambda: run.told("stopped by the operator; press g to go on"))
    leader.script += sweep(PAN, 0.2, 10)
    run.until(lambda: not leader.script)
    assert follower.ticks[PAN] == pytest.approx(UPRIGHT[PAN], abs=1)
    run.press("g")
    run.until(lambda: follower.ticks[PAN] >= leader.ticks[PAN] - 1)

    follower.servos[PAN].blocked = True
    leader.script += sweep(PAN, 0.6, 15, leader.ticks)
    run.until(lambda: run.told("shoulder_pan stalled") and follower.push(PAN) < 0.16)
    leader.script += sweep(PAN, -0.8, 20, moved(PAN, 0.8))
    follower.servos[PAN].blocked = False
    run.until(lambda: not leader.script and follower.ticks[PAN] <= UPRIGHT[PAN] + 1)

    follower.servos[GRIPPER].blocked = True
    leader.script += sweep(GRIPPER, -0.25, 10)
    follower.servos[GRIPPER].memory[TEMPERATURE] = 61
    run.until(lambda: run.told("gripper's servo has reached 60") and follower.push(GRIPPER) < -0.2)
    follower.servos[GRIPPER].memory[TEMPERATURE] = 66
    run.until(lambda: run.told("gripper's servo is at 66") and follower.push(GRIPPER) > -0.06)

    run.interrupt()
    run.finish()
    assert folded(follower.released_at)  # although the alarm had stopped it
    assert "rejected (" in run.told("frames: ")[0]
    assert len(run.told()) < 20
    assert not [line for line in run.told() if "~/" in line]
    assert [line["actor"] for line in audit(home, "stop")] == ["operator", "governor"]
    assert "jump" in report(home, 0)


def test_two_arms_follow_two_leaders_and_one_key_stops_both(start, new_bus, home):
    sides = {side: (new_bus(), new_bus()) for side in ("left", "right")}
    options = {"robot.type": "bi_so101_governed", "teleop.type": "bi_so_leader", "fps": 30}
    options |= {"robot.id": "arm", "teleop.id": "hand"}
    for (side, (follower, leader)), to in zip(sides.items(), (0.2, -0.2), strict=True):
        options[f"robot.{side}_arm_config.port"] = follower.port
        options[f"teleop.{side}_arm_config.port"] = leader.port
        leader.script += [UPRIGHT] * 5 + [moved(ROLL, FLIP)] * 3 + sweep(PAN, to, 20)
    run = start("teleoperate", **options)
    run.until(
        lambda: all(
            not b.script and abs(a.ticks[PAN] - b.ticks[PAN]) <= 1 for a, b in sides.values()
        )
    )
    run.press(" ")
    run.until(lambda: run.told("left arm: stopped") and run.told("right arm: stopped"))
    run.interrupt()
    run.finish()
    for side, (follower, _) in sides.items():
        assert follower.torque  # as it was stopped
        assert max(goal.ticks[ROLL] for goal in follower.goals) <= UPRIGHT[ROLL] + 1
        assert len(audit(home, "stop", f"arm_{side}")) == 1


def test_ctrl_c_folds_a_raised_arm_that_plain_lerobot_drops(start, new_bus):
    released = {}
    for kind in ("so101_follower", "so101_governed"):
        follower, leader = new_bus(), new_bus()
        run = start("teleoperate", follower, leader, kind)
        run.until(lambda bus=follower: len(bus.goals) > 10)
        run.interrupt()
        run.finish()
        assert not follower.torque
        released[kind] = follower.released_at
    assert near(released["so101_follower"], UPRIGHT)
    assert folded(follower.released_at)
    assert near(follower.released_at[GRIPPER], UPRIGHT[GRIPPER])
    assert largest_step(follower, UPRIGHT) <= 0.101


def test_a_second_ctrl_c_keeps_the_torque_and_the_next_run_lets_the_arm_down(start, new_bus):
    follower, leader = new_bus(), new_bus()
    run = start("teleoperate", follower, leader, robot__params_file="slow")
    run.until(lambda: follower.goals)
    run.interrupt()
    run.until(lambda: follower.ticks != pytest.approx(UPRIGHT, abs=20))
    run.interrupt()
    run.finish(130)
    assert follower.torque
    assert not folded(follower.ticks)
    assert run.told("its torque stays on. To let it down")

    follower.released_at = None
    run = start("teleoperate", follower, leader, "so100_governed")
    run.until(lambda: run.told("space stops the arm"))
    assert follower.released_at is None  # LeRobot lets go while it connects
    run.until(lambda: near(follower.ticks, UPRIGHT))
    run.interrupt()
    run.finish()
    assert folded(follower.released_at)


def test_a_far_leader_waits_for_its_operator(start, new_bus):
    follower, leader = new_bus(REST), new_bus()
    run = start("teleoperate", follower, leader)
    run.until(lambda: run.told("press a to go there slowly") and len(leader.reads) > 150)
    assert follower.goals == []
    run.press("a")
    run.until(lambda: near(follower.ticks, UPRIGHT))


def test_a_heat_alarm_that_nobody_answers_folds_the_arm(start, new_bus):
    follower, leader = new_bus(), new_bus()
    run = start("teleoperate", follower, leader, how="with_less_patience")
    run.until(lambda: follower.goals)
    follower.servos[LIFT].memory[TEMPERATURE] = 66
    run.until(lambda: run.told("unless it is stopped or reset, it folds"))
    follower.servos[LIFT].memory[TEMPERATURE] = 68
    run.until(lambda: run.told("at the park position; press g to go on"))
    assert folded(follower.ticks)


def test_rerun_shows_what_was_asked_sent_and_measured(start, new_bus, home):
    import rerun

    follower, leader = new_bus(), new_bus()
    leader.script += [UPRIGHT] * 40 + [moved(PAN, FLIP)] * 15 + [UPRIGHT] * 20
    run = start("teleoperate", follower, leader, how="with_rerun_to_a_file", display_data=True)
    run.until(lambda: not leader.script)
    run.interrupt()
    run.finish()
    print(rerun.__version__)


@pytest.mark.parametrize("has_pynput", [True, False])
def test_without_termios_only_keys_that_work_are_announced(start, new_bus, home, has_pynput):
    if not has_pynput:
        (home / "no-pynput").touch()
    follower, leader = new_bus(REST), new_bus(REST)
    run = start("teleoperate", follower, leader, how="as_on_windows")
    run.until(lambda: follower.goals)
    assert len(run.told("stops the arm")) == has_pynput
    if has_pynput:
        run.press("space\n")
        run.until(lambda: run.told("stopped by the operator; press g"))
        run.press("g\n")
        run.until(lambda: run.told("moving again"))
    run.interrupt()
    run.finish()
    assert audit(home, "end")[0]["orderly"]
    assert len(list(records(home).glob("flights/0*-stop"))) == has_pynput


def test_the_launcher_governs_a_command_that_loads_no_plug_ins(start, new_bus):
    follower, leader = new_bus(), new_bus()
    leader.script += [UPRIGHT] * 10 + [moved(ROLL, FLIP)] * 5 + [UPRIGHT] * 10
    urdf = f"{so101_governor.__path__[0]}/model/urdf/so101.urdf"
    options = {"urdf_path": urdf, "target_frame_name": "gripper_frame_link"}
    run = start("find-joint-limits", follower, leader, how="through_the_launcher", **options)
    run.until(lambda: not leader.script)
    run.until(lambda: run.said("rejected as jump: wrist_roll"))  # it sets up no logging
    assert near(follower.ticks, UPRIGHT)


def test_lekiwi_has_its_arm_governed_and_its_wheels_passed_through(start, new_bus, home):
    bus = new_bus([*UPRIGHT, 0, 0, 0], LEKIWI)
    options = {"robot__port": bus.port, "robot__id": "arm", "host__connection_time_s": 600}
    run = start("lekiwi", how="lekiwi_host", robot__cameras="{}", **options)

    def wheels():
        return [servo.memory[GOAL_VELOCITY : GOAL_VELOCITY + 2] for servo in bus.servos[6:]]

    def drive(ticks, until):
        arm = zip(JOINTS, degrees(ticks), strict=True)
        action = {f"arm_{joint}.pos": value for joint, value in arm}
        action |= {"x.vel": 0.1, "y.vel": 0.0, "theta.vel": 10.0}
        wait(until, lambda: client.send_string(json.dumps(action)))

    run.until(lambda: run.said("Waiting for commands"))
    with zmq.Context() as context, context.socket(zmq.PUSH) as client:
        client.linger = 0
        client.connect(f"ipc://{home}/5555")
        drive(moved(PAN, 0.2), lambda: near(bus.ticks[:6], moved(PAN, 0.2)))
        drive(moved(ROLL, FLIP), lambda: run.told("rejected as jump: arm_wrist_roll"))
        assert all(map(any, wheels()))
        run.interrupt()
        run.until(lambda: run.told("folding the arm"))
        assert not any(map(any, wheels()))
    run.finish()
    assert folded(bus.released_at)
    assert near(bus.released_at[ROLL], UPRIGHT[ROLL])
