import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# DDS multicasts off the machine unless told otherwise. Child processes inherit this.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)
# So that they can run the helpers in this folder.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

LOGIC = [Path(__file__).parent / name for name in ("core", "kinematics", "contact", "jobs")]


def pytest_itemcollected(item):
    if item.path.parent in LOGIC:
        item.add_marker(pytest.mark.logic)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, calibrations and URDFs, which is not part of the project."""
    if not (folder := os.environ.get("SO101_TEST_DATA")):
        pytest.skip("needs SO101_TEST_DATA, a folder of real recordings and URDFs")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def rig():
    """A ROS domain of its own, in which to start governors."""
    from rig import Rig

    with Rig() as rig:
        yield rig
