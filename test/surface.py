"""Lists what users' programs and files depend on, as plain data.

`python -m surface` prints it all. That output, taken at a release, is kept in samples/, and
test_released.py holds each later version to it.
"""

import argparse
import contextlib
import dataclasses
import enum
import importlib.machinery
import inspect
import io
import json
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import yaml

import so101_governor
from so101_governor import Governor, Session, load_config
from so101_governor.cli import main
from so101_governor.core.references.trajectory import Progress

ROOT = Path(so101_governor.__file__).parents[1]
FLIGHT_RECORD = Path(__file__).parent / "samples" / "000001-20261225T100000Z-stop"
# The groups of parameters that exist only once one of their names is given.
NAMED_GROUPS = {
    "transmission.wrist.joints": ["wrist_flex", "wrist_roll"],
    **{f"workspace.keep_out.box.{axis}_min": 1.0 for axis in "xyz"},
    **{f"workspace.keep_out.box.{axis}_max": 1.1 for axis in "xyz"},
}


def library():
    """The exported names, and the types that a governor's answers are made of."""
    governor = Governor(load_config())
    joints = governor.config.settings.joints
    for now in (1.0, 1.01):
        governor.feedback(joints, [0.0] * 6, now)
    pose = governor.tool_pose()
    posed = governor.pose_command(*pose, "", 0.0, 1.02)
    answers = {
        "a pose": pose,
        "notes": governor.notes(),
        "an event": posed.events[0],
        "an event's kind": posed.events[0].kind,
        "a source": posed.source,
        "a solution": posed.solution,
        "a clamp": governor.gripper_command(1.0, 1.03).clamps[0],
    }
    named = {name: getattr(so101_governor, name) for name in so101_governor.__all__}
    named |= {name: type(value) for name, value in answers.items()}
    listed = {name: _described(thing) for name, thing in named.items()}
    listed["progress"] = _described(Progress)
    for name, thing in {"a config": governor.config, "a session": Session(governor)}.items():
        listed[name] = {key: "attribute" for key in vars(thing) if key[0] != "_"}
    return listed


def _described(thing):
    if not inspect.isclass(thing):
        return _arguments(thing)
    if issubclass(thing, enum.Enum):
        return {member.name: member.value for member in thing}
    if issubclass(thing, tuple):  # it can be unpacked, so it cannot grow
        return list(thing._fields)
    if issubclass(thing, Exception):
        return {base.__name__: "base" for base in thing.__mro__[1:]}
    members = {name: member for name, member in inspect.getmembers(thing) if name[0] != "_"}
    if dataclasses.is_dataclass(thing):
        members |= dict.fromkeys(field.name for field in dataclasses.fields(thing))
    return {"()": _arguments(thing)} | {
        name: _arguments(member) if inspect.isfunction(member) else "attribute"
        for name, member in members.items()
    }


def _arguments(function):
    """Each argument's place and default, and which are required, so that no more can be."""
    arguments = [a for a in inspect.signature(function).parameters.values() if a.name != "self"]
    listed = {"required": " ".join(a.name for a in arguments if a.default is a.empty)}
    for place, argument in enumerate(arguments):
        where = "keyword" if argument.kind is argument.KEYWORD_ONLY else place
        default = "" if argument.default is argument.empty else f" = {argument.default!r}"
        listed[argument.name] = f"place {where}{default}"
    return listed


def command_line():
    """Each verb's flags, and the installed commands."""
    commands = re.findall(r'"([\w-]+) = .*:\w+"', (ROOT / "setup.py").read_text())
    listed = {"commands": dict.fromkeys(commands, True), "no verb": _flags(_parser())}
    for verb in next(action.choices for action in _parser()._actions if action.choices):
        listed[verb] = _flags(_parser(verb))
    return listed


def _parser(*verb):
    spy = mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True)
    with spy as print_help, contextlib.suppress(SystemExit):
        main([*verb, "--help"])
    return print_help.call_args.args[0]


def _flags(parser):
    def described(action):
        default = action.default.name if isinstance(action.default, Path) else action.default
        choices = dict.fromkeys(action.choices or (), True)
        return {"values": action.nargs, "default": default, **choices}

    actions = [action for action in parser._actions if action.dest != "help"]
    listed = {flag: described(action) for action in actions for flag in action.option_strings}
    places = [action.nargs for action in actions if not action.option_strings]
    required = [a.option_strings[0] for a in actions if a.option_strings and a.required]
    return {**listed, "positional": places, "required": required}


class _WithoutLaunch:
    """Lets a launch file run where ROS's launch packages are not installed."""

    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] in ("launch", "launch_ros", "ament_index_python"):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return mock.MagicMock(__path__=[], get_package_share_path=lambda package: "share")

    def exec_module(self, module):
        pass


def launch_arguments():
    """Each launch file's arguments with their defaults, and the shipped parameter files."""
    listed = {"config": dict.fromkeys(sorted(p.name for p in ROOT.glob("config/*.yaml")), True)}
    finder = _WithoutLaunch()
    for path in sorted(ROOT.glob("launch/*.launch.py")):
        with mock.patch.dict(sys.modules), mock.patch("sys.meta_path", [finder, *sys.meta_path]):
            for name in [name for name in sys.modules if finder.find_spec(name, None)]:
                del sys.modules[name]
            runpy.run_path(str(path))["generate_launch_description"]()
            declared = sys.modules["launch.actions"].DeclareLaunchArgument.call_args_list
        listed[path.name] = {call.args[0]: call.kwargs["default_value"] for call in declared}
    return listed


def parameters():
    """Each parameter's default."""
    return dict(load_config(NAMED_GROUPS).settings.values())


def replay_summary():
    """The keys of `replay --json` for the stored flight record, and how many frames it has."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["replay", str(FLIGHT_RECORD), "--json"]) == 0
    summary = json.loads(printed.getvalue())
    return {"keys": _keys(summary), "frames": summary["frames"]}


def _keys(value):
    return {key: _keys(inner) for key, inner in value.items()} if isinstance(value, dict) else {}


def graph(rig):
    """The topics, services, parameters and diagnostic keys of a running governor and `sim`."""
    from rcl_interfaces.srv import DescribeParameters, ListParameters

    arm = rig.governor(sim={})
    tool = arm.tool_poses()
    rig.wait(lambda: tool, "the tool's pose")
    tool_pose = load_config().kinematics.tool_pose(arm.measured)
    rig.wait(lambda: arm.count("passed"), "a pose to pass", lambda: arm.send_pose(tool_pose))
    keys = [key for key in arm.values if key.count(".") < 2]  # a joint's key comes with its clamp
    listed = {"diagnostics": dict.fromkeys(keys, True)}
    for node in ("so101_governor", "forward_position_controller"):
        names = rig.call(ListParameters, f"/{node}/list_parameters").result.names
        described = rig.call(DescribeParameters, f"/{node}/describe_parameters", names=names)
        ends = {
            "publishes": rig.node.get_publisher_names_and_types_by_node(node, "/"),
            "subscribes": rig.node.get_subscriber_names_and_types_by_node(node, "/"),
            "serves": rig.node.get_service_names_and_types_by_node(node, "/"),
        }
        listed[node] = {
            kind: {name: types[0] for name, types in pairs if "type_description" not in name}
            for kind, pairs in ends.items()
        }
        listed[node]["parameters"] = {
            d.name: d.type for d in described.descriptors if "type_description" not in d.name
        }
    return listed


WITHOUT_A_NODE = (library, command_line, launch_arguments, parameters, replay_summary)

if __name__ == "__main__":
    from rig import Rig

    whole = {part.__name__: part() for part in WITHOUT_A_NODE}
    with contextlib.redirect_stdout(sys.stderr), Rig() as rig:
        whole["graph"] = graph(rig)
    print(yaml.safe_dump(json.loads(json.dumps(whole)), default_flow_style=None, width=100), end="")
