"""The plans of `two_arms.launch.py`: two of `so101.launch.py`, wired to each other."""

from collections.abc import Mapping
from pathlib import Path

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.frames import as_parameters, from_the_other_side
from so101_governor.ros.bringup import arguments, plan
from so101_governor.ros.bringup.process import Plan

SIDES = "left", "right"
_OWN = "port", "calibration_file", "leader_port", "leader_calibration_file"
ARGUMENTS: arguments.Arguments = {
    "right_base": ("", "x,y,z,yaw in the left base's frame; by default other_arm.* of params_file"),
    **{f"{side}_{name}": plan.ARGUMENTS[name] for side in SIDES for name in _OWN},
    **{name: shared for name, shared in plan.ARGUMENTS.items() if name not in (*_OWN, "namespace")},
}


def plans(given: Mapping[str, str], config: Path, folder: Path) -> list[Plan]:
    """Return the left arm's and the right one's. The arguments are those of `plan.plan`."""
    args = arguments.with_defaults(given, ARGUMENTS)
    ports = [port for name, port in args.items() if name.endswith("port") and port]
    if len({Path(port).resolve() for port in ports}) < len(ports):
        raise ParameterError(f"each arm needs a port of its own, and these are {', '.join(ports)}")
    above = f"/{args[arguments.PUSHED_NAMESPACE].strip('/')}".rstrip("/")
    if (button := args["estop_topic"]) and not button.startswith("/"):
        args["estop_topic"] = f"{above}/{button}"  # one for both
    base, planned = _right_base(args), []
    for side, other, there in zip(
        SIDES, SIDES[::-1], (base, from_the_other_side(base)), strict=True
    ):
        own = args | {name: args[f"{side}_{name}"] for name in _OWN} | {"namespace": side}
        own["other_arm_topic"] = f"{above}/{other}/joint_states"
        own["other_stop_topic"] = f"{above}/{other}/so101_governor/stopped"
        (folder / side).mkdir()
        planned.append(plan.plan(own, config, folder / side, as_parameters(there)))
    return planned


def _right_base(args: Mapping[str, str]) -> OtherArmSettings:
    if text := args["right_base"]:
        try:
            x, y, z, yaw = map(float, text.strip("[]").replace(",", " ").split())
        except ValueError:
            raise ParameterError(f"right_base is {text!r}; give x,y,z,yaw, as 0,-0.4,0,0") from None
        base = OtherArmSettings(x, y, z, yaw)
    else:
        files, values = arguments.parameters({**args, "namespace": SIDES[0]})
        base = files.config(values).settings.other_arm
    if not base.given:
        raise ParameterError(
            "where the right arm stands is not known; give right_base:=x,y,z,yaw in metres and"
            " radians, or a params_file from `so101-governor locate`"
        )
    return base
