"""What a launch file is to start, as plain values that tests can read without ROS's `launch`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from so101_governor.ros.controllers import Controller


@dataclass(frozen=True)
class Process:
    """A node to start."""

    package: str
    executable: str
    namespace: str
    failure: str  # tells the operator where this node's death leaves the arm
    parameters: list[Path] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    remappings: list[tuple[str, str]] = field(default_factory=list)
    lifecycle_name: str = ""  # if given, a parent launch file can send transitions to it
    holds_arm: bool = False  # the arm needs it until it is parked
    restarts: bool = False  # it is started again if it dies


@dataclass(frozen=True)
class Driver:
    """A physical arm's driver, which starts unconfigured and is left to a `Watchdog`."""

    role: str  # "follower" or "leader", which is also its hardware's name
    namespace: str  # its controller manager's, in full
    port: str
    ids: Mapping[str, int]  # each joint's servo, in the order of the governor's `joints`
    zeros: Mapping[str, int]  # the tick at which it reads each joint as 0 rad
    controllers: Mapping[str, Controller] = field(default_factory=dict)  # the governor's, by name
    pause: float = 0.0  # s to wait after a fault
    reads_while_inactive: bool = True  # and then does not write


@dataclass(frozen=True)
class Plan:
    """What to start, and what to say first."""

    processes: list[Process]
    warnings: list[str] = field(default_factory=list)
    park: str = ""  # the full name of a governor to park before the launch ends
    drivers: list[Driver] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # for every node
