"""Mutation testing of `core/` with mutmut, which setup.cfg configures. It takes a while."""

import json
import subprocess
import sys
from pathlib import Path

LEAST_KILLED = 0.9


def main() -> int:
    """Run mutmut, list the survivors, and fail if too many survive."""
    for verb in ("run", "results", "export-cicd-stats"):
        subprocess.run([sys.executable, "-m", "mutmut", verb], check=True)
    counts = json.loads(Path("mutants/mutmut-cicd-stats.json").read_text())
    killed = counts["killed"] + counts["timeout"]
    share = killed / counts["total"]
    print(
        f"{killed} of {counts['total']} mutants killed ({share:.1%}), {counts['timeout']} by time"
    )
    print("`python -m mutmut show NAME` shows a survivor")
    return 0 if share >= LEAST_KILLED else 1


if __name__ == "__main__":
    sys.exit(main())
