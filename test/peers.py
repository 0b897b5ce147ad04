"""Isaac Teleop's limiters behind plain calls. They are an oracle and a yardstick, no more."""

import numpy as np
import pytest

rate_limiter = pytest.importorskip("isaacteleop.retargeters.rate_limiter")

from isaacteleop.retargeting_engine.interface import TensorGroup
from isaacteleop.retargeting_engine.interface.retargeter_core_types import ComputeContext, GraphTime


class _Peer:
    def __init__(self, limiter, key):
        self.limiter = limiter
        self.inputs = {key: TensorGroup(limiter.output_spec()[key])}
        self.outputs = {key: TensorGroup(limiter.output_spec()[key])}
        self._given, self._taken = self.inputs[key], self.outputs[key]

    @staticmethod
    def context(stamp):
        nanoseconds = round(stamp * 1e9)
        return ComputeContext(GraphTime(sim_time_ns=nanoseconds, real_time_ns=nanoseconds))

    def compute(self, stamp):
        self.limiter._compute_fn(self.inputs, self.outputs, self.context(stamp))


class IsaacJoints(_Peer):
    def __init__(self, names, **config):
        config = rate_limiter.RateLimiterConfig(**config)
        limiter = rate_limiter.JointRateLimiter("peer", list(names), config)
        super().__init__(limiter, rate_limiter.JOINT_TARGETS_KEY)

    def load(self, positions):
        for i, position in enumerate(positions):
            self._given[i] = float(position)

    def step(self, positions, stamp):
        self.load(positions)
        self.compute(stamp)
        return [float(self._taken[i]) for i in range(len(positions))]


class IsaacPoses(_Peer):
    def __init__(self, **config):
        limiter = rate_limiter.EePoseRateLimiter("peer", rate_limiter.RateLimiterConfig(**config))
        super().__init__(limiter, rate_limiter.EE_POSE_KEY)

    def load(self, position, orientation):
        self._given[0] = np.array([*position, *orientation], dtype=np.float32)

    def step(self, position, orientation, stamp):
        self.load(position, orientation)
        self.compute(stamp)
        pose = np.asarray(self._taken[0], dtype=float)
        return pose[:3], pose[3:]
