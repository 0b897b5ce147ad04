"""One arm's ros2_control processes: state publisher, controller manager and spawner."""

import json
from collections.abc import Mapping
from pathlib import Path

from so101_governor.contract.recovery import BROADCASTER
from so101_governor.core.settings import Settings
from so101_governor.ros.bringup.process import Process
from so101_governor.ros.controllers import controllers

# A second broadcaster, on a topic of its own, so that nobody acts on readings that are unchecked.
PROBE = "so101_probe"
MANAGER_TIMEOUT = 30  # s; the manager offers no services if its hardware fails to start

# A gripper that meets an object has not failed.
_GRIPPING = {"allow_stalling": True}
# For each type of controller, its plugin and parameters. The driver's velocities are wrong, so the
# trajectory controller is given none.
_TYPES: dict[str, tuple[str, Mapping[str, object]]] = {
    "forward": (
        "forward_command_controller/ForwardCommandController",
        {"interface_name": "position"},
    ),
    "trajectory": (
        "joint_trajectory_controller/JointTrajectoryController",
        {"command_interfaces": ["position"], "state_interfaces": ["position"]},
    ),
    "gripper_action": ("position_controllers/GripperActionController", _GRIPPING),
    "parallel_gripper_action": (
        "parallel_gripper_action_controller/GripperActionController",
        _GRIPPING,
    ),
}
_PROBE = {"type": "joint_state_broadcaster/JointStateBroadcaster", "use_local_topics": True}

Controllers = Mapping[str, Mapping[str, object]]  # by name: its parameters, among them its `type`


def follower_controllers(settings: Settings) -> Controllers:
    """Return the controllers that the governor's `settings` expect to find."""
    found = {}
    for own in controllers(settings):
        plugin, values = _TYPES[own.kind]
        joints = {"joint": own.joints[0]} if own.is_action else {"joints": own.joints}
        found[own.name] = {"type": plugin, **values, **joints}
    return found


def control(
    role: str,
    namespace: str,
    description: str,
    started: Controllers,
    file: Path,
    folder: Path,
    *,
    watched: bool,
) -> list[Process]:
    """Return the processes of the follower or the leader, with `started` beside the broadcaster.

    `description` is the URDF with its hardware block. ros2_control's parameters in `file` win over
    those in `started`, which are written in `folder`. If `watched`, a `Watchdog` activates all.
    """
    frames = {"robot_description": description, "frame_prefix": namespace and f"{namespace}/"}
    model = _write(folder / f"{role}_description.yaml", {"/**": frames})
    started = {**started, PROBE: _PROBE} if watched else started
    own: dict[str, object] = {name: {"type": values["type"]} for name, values in started.items()}
    if watched:
        own["hardware_components_initial_state"] = {"unconfigured": [role]}
        own["defaults"] = {"allow_controller_activation_with_inactive_hardware": True}
    nodes = {f"/**/{n}": v for n, v in {**started, "controller_manager": own}.items()}
    files = [_write(folder / f"{role}_controllers.yaml", nodes), file]
    # The governor moves once joint states arrive. If a controller came up after them, the first
    # command that it heard would be a step. But one that is inactive with no broadcaster beside it
    # looks as if somebody had to activate it.
    spawn = [BROADCASTER, *started, "--inactive"] if watched else [*started, BROADCASTER]
    spawn += ["--controller-manager-timeout", str(MANAGER_TIMEOUT)]
    spawn += [word for path in files for word in ("-p", str(path))]

    def failed(what: str) -> str:
        return f"The {role}'s {what}; see above. Press Ctrl-C, and launch again."

    publisher, manager = "robot_state_publisher", "controller_manager"
    return [
        Process(publisher, publisher, namespace, failed("state publisher has ended"), [model]),
        Process(
            manager,
            "ros2_control_node",
            namespace,
            failed("driver has ended"),
            files,
            remappings=[("~/robot_description", "robot_description")],  # for Humble
            holds_arm=role == "follower",
        ),
        Process(manager, "spawner", namespace, failed("controllers did not start"), [], spawn),
    ]


def _write(path: Path, nodes: Mapping[str, Mapping[str, object]]) -> Path:
    sections = {node: {"ros__parameters": values} for node, values in nodes.items()}
    # JSON is YAML with all text quoted. Unquoted, ROS would read a joint called 1 as a number.
    path.write_text(json.dumps(sections, indent=2, ensure_ascii=False), encoding="utf-8")
    return path
