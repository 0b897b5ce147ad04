"""A command governor for the SO-101 arm. These names are its library, which needs no ROS."""

__version__ = "0.3.0"

from so101_governor.core.config import Obstacle
from so101_governor.core.decision import Band, Cause, Decision, Reason, State
from so101_governor.core.errors import GovernorError
from so101_governor.core.geometry import Pose
from so101_governor.core.governor import Governor
from so101_governor.core.remedies import Remedies
from so101_governor.loader import for_other_arm, load_config
from so101_governor.model.units import Units
from so101_governor.rate_limiters import EePoseRateLimiter, JointRateLimiter, RateLimiterConfig
from so101_governor.records.levels import Level
from so101_governor.session.loop import Loop
from so101_governor.session.session import Session

__all__ = [
    "Band",
    "Cause",
    "Decision",
    "EePoseRateLimiter",
    "Governor",
    "GovernorError",
    "JointRateLimiter",
    "Level",
    "Loop",
    "Obstacle",
    "Pose",
    "RateLimiterConfig",
    "Reason",
    "Remedies",
    "Session",
    "State",
    "Units",
    "for_other_arm",
    "load_config",
]
