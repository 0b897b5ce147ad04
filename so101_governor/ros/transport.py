"""Keeping traffic on this machine, and Fast DDS off shared memory.

Through shared memory, one frozen process can hold up the others.
All who send to a process that way take one lock, and touch it once a second even when they have
nothing to send. One that is frozen while it holds the lock stops each other sender for a second.
"""

import os
from pathlib import Path

# Where Fast DDS 2 and 3 look for a profile.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


def localhost_environment() -> dict[str, str]:
    """Return the variables under which a process finds, and is found by, this machine alone."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1" if os.environ.get("ROS_DISTRO") == "humble" else "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


def udp_environment() -> dict[str, str]:
    """Return the variables under which a process uses UDP; none if the user has chosen otherwise.

    The profile covers what is sent to the process, and `TRANSPORTS` what it sends. ROS overrides
    the second where discovery is kept to localhost, so there its listeners need the profile too.
    """
    if any(map(os.environ.get, (*PROFILE_VARIABLES, TRANSPORTS))):
        return {}
    profile = str(Path(__file__).with_name("udp_only.xml"))
    has_version_3 = os.environ.get("ROS_DISTRO", "") >= "kilted"  # which warns of the old name
    return {**dict.fromkeys(PROFILE_VARIABLES[has_version_3:], profile), TRANSPORTS: "UDPv4"}
