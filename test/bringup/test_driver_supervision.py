"""The watchdog and the parking client, where there is no ros2_control."""

import os
import signal
from contextlib import closing
from threading import Event, Thread, Timer
from unittest import mock

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rig import LENIENT, PATIENCE, Float64MultiArray
from scene import rests
from servo_bus import FOLLOWER, FOLLOWER_ZERO, JOINTS, ServoBus

from so101_governor.contract.recovery import BROADCASTER
from so101_governor.model.calibration import TICK
from so101_governor.ros.bringup import bus, parking, watchdog
from so101_governor.ros.bringup.control import PROBE
from so101_governor.ros.bringup.process import Driver, Plan
from so101_governor.ros.bringup.supervision import Supervision
from so101_governor.ros.checks.manager import inactivity
from so101_governor.ros.checks.wiring import WATCHDOG
from so101_governor.ros.messages import COMMANDS

TICKS = [2150, 900, 3200, 2700, 2000, 2100]
ANGLES = [(tick - zero) * TICK for tick, zero in zip(TICKS, FOLLOWER_ZERO, strict=True)]


class Manager:
    """Keeps the states that it is told to, and ends the watchdog once the arm reports."""

    def __init__(self, readings):
        self.states = dict.fromkeys(["arm", BROADCASTER, PROBE], "inactive")
        self.history, self._readings = ["unconfigured"], readings
        self.goals, self.finished = None, Event()

    def controllers(self):
        return self.states

    def switch(self, controllers, state):
        self.states |= dict.fromkeys(controllers, state)
        if BROADCASTER in controllers and state == "active":
            self.reports()

    def reports(self):
        self.finished.set()

    def hardware(self):
        return self.history[-1]

    def set_hardware(self, state):
        self.history.append(state)

    def readings(self):
        return dict(zip(JOINTS, self._readings, strict=True))

    def activate_at(self, controllers, goals):
        self.switch(controllers, "active")
        self.goals = self.hardware(), list(goals.values())


@pytest.fixture
def servos(monkeypatch):
    monkeypatch.setattr(bus, "_REPLY_TIME", 2.0)  # on a busy machine the emulated ones are slow
    monkeypatch.setattr(watchdog, "PATIENCE", 0.3)
    with ServoBus(FOLLOWER, TICKS) as servos:
        yield servos


def watch(servos, manager, meanwhile=lambda port: None):
    """Start the follower's driver, and return what was said."""
    ids, zeros = (dict(zip(JOINTS, each, strict=True)) for each in (range(1, 7), FOLLOWER_ZERO))
    driver, said = Driver("follower", "", servos.port, ids, zeros, {"arm": None}), []
    with closing(bus.Bus(servos.port)) as port:
        dog = watchdog.Watchdog(driver, port, manager, said.append)
        dog.switch_on()
        meanwhile(port)
        dog.run()
    return "".join(said)


def test_the_torque_is_switched_on_where_the_arm_is(servos):
    manager = Manager(ANGLES)
    assert watch(servos, manager) == ""
    assert servos.torque() == [True] * 6
    assert {tuple(goal.ticks) for goal in servos.goals()} == {tuple(TICKS)}
    assert manager.hardware() == "active"


@pytest.mark.parametrize(("lead", "kept"), [(0.22, 0.22), (1.0, watchdog.MOST_LEAD)])
def test_the_controller_has_the_grip_before_the_driver_writes(servos, lead, kept):
    manager = Manager(ANGLES)
    watch(servos, manager, lambda port: port.stiffen(6, TICKS[5] - round(lead / TICK)))
    assert manager.goals == ("inactive", pytest.approx([*ANGLES[:5], ANGLES[5] - kept], abs=TICK))


@pytest.mark.parametrize("readings", [[0.0] * 6, ANGLES[3:] + ANGLES[:3]], ids=["unread", "mixed"])
def test_a_driver_that_misreads_the_arm_is_never_activated(servos, readings):
    manager = Manager(readings)
    assert watch(servos, manager).endswith("Press Ctrl-C, and launch again.")
    assert "active" not in manager.history


def test_a_fault_is_noticed_though_the_broadcaster_came_up_during_it(servos):
    class Unlucky(Manager):
        def reports(self):
            self.reports = super().reports
            self.states["arm"] = "inactive"
            self.history.append("unconfigured")

    manager = Unlucky(ANGLES)
    patience = Timer(PATIENCE, manager.finished.set)
    patience.start()
    said = watch(servos, manager)
    patience.cancel()
    assert said.endswith("has recovered.")
    assert (manager.hardware(), manager.states["arm"]) == ("active", "active")


def test_a_second_fault_during_a_recovery_does_not_loosen_the_grip(servos, monkeypatch):
    class Unlucky(Manager):
        def activate_at(self, controllers, goals):
            self.activate_at = super().activate_at
            self.history.append("unconfigured")

    monkeypatch.setattr(watchdog, "PATIENCE", PATIENCE)
    manager = Unlucky(ANGLES)
    assert watch(servos, manager) == ""
    assert manager.goals[0] == "inactive"


@pytest.mark.parametrize("broadcaster", ["inactive", "unconfigured"])
def test_nobody_is_told_to_activate_a_controller_during_a_recovery(broadcaster):
    problem, warning = inactivity("/arm", {"arm": "inactive", BROADCASTER: broadcaster})
    assert not problem
    assert "recovers by itself" in warning


def test_the_watchdog_is_not_said_to_bypass_the_governor(rig):
    arm = rig.governor(LENIENT, sim={})
    for name in (WATCHDOG, "policy"):
        rig.add_node(name).create_publisher(Float64MultiArray, COMMANDS, 1)
    arm.wait_message("bypasses the governor: /policy")
    assert WATCHDOG not in arm.status.message


def test_nothing_goes_on_after_a_power_cut(servos):
    manager = Manager(ANGLES)
    assert "power cut" in watch(servos, manager, lambda _: servos.cut_power())
    assert "active" not in manager.history


def park(arm):
    """Return why the arm was not parked, as a launch that ends would find."""
    with mock.patch.dict(os.environ, arm.rig.sandbox.environment):
        client, answers = parking.Parking(arm.name), []
    with closing(client):
        thread = Thread(target=lambda: answers.append(client.park(print)))
        thread.start()
        arm.rig.wait(lambda: answers, "the parking")
        thread.join()
    return answers[0]


def test_an_arm_is_parked_unless_it_is_stopped(rig):
    arm = rig.governor(LENIENT, sim={})
    assert arm.trigger("stop").success
    assert park(arm).startswith("the arm is stopped")
    assert arm.outputs == []
    assert arm.trigger("reset").success
    assert park(arm) == ""
    assert rests(arm.measured)


@pytest.fixture
def terminal():
    """Ctrl-C as a new process has it. Yields a press, which fails the test if it raises."""

    def press():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            pytest.fail("Ctrl-C raised")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield press
    signal.signal(signal.SIGINT, before)
    parking.interrupted.clear()


def test_a_second_ctrl_c_counts_even_before_the_ending_has_begun(rig, terminal):
    plan, said = Plan([], park="/so101_governor"), []
    arms = [Supervision(plan, rig.sandbox.environment, said.append) for _ in range(2)]
    terminal()
    assert not parking.interrupted.is_set()
    terminal()
    for arm in arms:
        arm.end(driver_runs=True, kill_driver=lambda: None)
        terminal()
    assert said.count("The arm is not parked: Ctrl-C was pressed again.") == 2
