"""Runs a LeRobot module that loads no plug-ins by itself, with the governed robot types known."""

import runpy
import sys

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(f"usage: python -m {__package__} lerobot.scripts.lerobot_find_joint_limits ...")
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
