"""Measurements, each run from the repository's root as `python -m benchmarks.<name>`."""

import sys
from pathlib import Path

# They share the tests' helpers: the peers' wrappers, the promise checker and the rig.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
