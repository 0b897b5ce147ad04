"""Run Python with ROS 2 and this package's dependencies: `environment.py EXTRAS ARGUMENT...`.

EXTRAS are those of setup.py, with commas between them. With a sourced ROS 2, whatever it lacks
goes into .venv-sourced, and the machine's own packages stay as they are. Without one, .venv gets
everything, ROS's wheels too.
"""

import ast
import os
import platform
import re
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# Tests skip without these, so a platform that has no build of one can still run the rest.
OPTIONAL = "peers"
WHEEL_PYTHONS = [(3, 10), (3, 11), (3, 12), (3, 13)]
NO_ROS = "no ROS 2 is sourced, and {}: install ROS 2 Jazzy and source its setup.bash"


def main() -> None:
    """Prepare the environment, and become its Python."""
    extras, arguments = sys.argv[1].split(","), sys.argv[2:]
    python = sourced(extras) if find_spec("rclpy") else virtual(extras)
    os.execv(python, [python, *arguments])


def sourced(extras: list[str]) -> str:
    """Add what the sourced ROS's Python lacks, beside it."""
    folder = ROOT / ".venv-sourced" / sys.implementation.cache_tag
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(ROOT), str(folder)])
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    sys.path.append(str(folder))
    # ROS's messages are compiled against the machine's numpy.
    keep = [f"numpy=={version}"] if (version := installed("numpy")) else []
    for extra in ["", *extras]:
        missing = [wanted for wanted in requirements(extra) if not installed(wanted)]
        if missing:
            install(sys.executable, folder, extra, ["--target", str(folder), *missing, *keep])
    return sys.executable


def virtual(extras: list[str]) -> str:
    """Make a virtual environment with ROS's wheels."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit(NO_ROS.format("its wheels are for x86-64 Linux only"))
    if sys.version_info[:2] not in WHEEL_PYTHONS:
        sys.exit(NO_ROS.format("its wheels need Python 3.10 to 3.13"))
    folder = ROOT / ".venv"
    python = str(folder / "bin" / "python")
    # The wheels set their library path only if no parent process has done so.
    os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    if not (folder / "bin" / "pip").exists():
        made = subprocess.run([sys.executable, "-m", "venv", folder], capture_output=True)
        if made.returncode:
            sys.exit("Python cannot make a virtual environment: install python3-venv")
    install(python, folder, "ros", [*requirements(""), *requirements("ros"), "-e", str(ROOT)])
    for extra in filter(None, extras):
        install(python, folder, extra, requirements(extra))
    return python


def install(python: str, folder: Path, extra: str, arguments: list[str]) -> None:
    """Run pip, unless it has been run with these very arguments."""
    done, log = folder / f"installed-{extra}", folder / "pip.log"
    if done.exists() and done.read_text() == repr(arguments):
        return
    print(f"Installing {extra or 'requirements'} into {folder.relative_to(ROOT)}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        pip = [python, "-m", "pip", "install", *arguments]
        failed = subprocess.run(pip, stdout=output, stderr=output).returncode
    if not failed:
        done.write_text(repr(arguments))
    elif extra == OPTIONAL:
        print(f"pip could not install the {extra}; their tests will skip", file=sys.stderr)
    elif extra == "ros":
        sys.exit(NO_ROS.format(f"pip could not install its wheels (see {log})"))
    else:
        sys.exit(f"pip could not install {extra or 'the requirements'}: see {log}")


def requirements(extra: str) -> list[str]:
    """Return an extra's requirements from setup.py, or the package's own for ""."""
    lists: dict[str, Any] = {
        ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
        for statement in ast.parse((ROOT / "setup.py").read_text()).body
        if isinstance(statement, ast.Assign)
    }
    return list(lists["EXTRAS"][extra] if extra else lists["REQUIRES"])


def installed(requirement: str) -> str:
    """Return the version of a required package that is present, or ""."""
    try:
        return metadata.version(re.split("[<>=]", requirement)[0])
    except metadata.PackageNotFoundError:
        return ""


if __name__ == "__main__":
    main()
