"""What a launch file is to start, as plain values that tests can read without ROS's `launch`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from so101_governor.ros.controllers import Controller


@dataclass(frozen=True)
class Process:
    """A node to start.

    Attributes:
        failure: Tells the operator where this node's death leaves the arm.
        parameters: Parameter files.
        lifecycle_name: If given, a parent launch file can send transitions to this name.
        holds_arm: Whether the arm needs this node until it is parked.
        restarts: Whether it is started again if it dies.
    """

    package: str
    executable: str
    namespace: str
    failure: str
    parameters: list[Path] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    remappings: list[tuple[str, str]] = field(default_factory=list)
    lifecycle_name: str = ""
    holds_arm: bool = False
    restarts: bool = False


@dataclass(frozen=True)
class Driver:
    """A physical arm's driver, which starts unconfigured and is left to a `Watchdog`.

    Attributes:
        role: "follower" or "leader", which is also its hardware's name.
        namespace: Its controller manager's, in full.
        ids: Each joint's servo, in the order of the governor's `joints`.
        zeros: The tick at which it reads each joint as 0 rad.
        controllers: Those that the governor drives, by name.
        pause: Seconds to wait after a fault.
        reads_while_inactive: Whether it then reads without writing.
    """

    role: str
    namespace: str
    port: str
    ids: Mapping[str, int]
    zeros: Mapping[str, int]
    controllers: Mapping[str, Controller] = field(default_factory=dict)
    pause: float = 0.0
    reads_while_inactive: bool = True


@dataclass(frozen=True)
class Plan:
    """What to start, and what to say first.

    Attributes:
        park: The full name of a governor to park before the launch ends.
        environment: Variables for every node.
    """

    processes: list[Process]
    warnings: list[str] = field(default_factory=list)
    park: str = ""
    drivers: list[Driver] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
