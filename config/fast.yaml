# For practised operators, on servos that run at full speed as they do under LeRobot. Quick motion
# passes untouched, and so does a fault that is as quick: docs/evidence.md has the gain and the cost.
/**:
  ros__parameters:
    # The servos make about 5.2 rad/s, so no joint is slowed on its way, and the links seldom are.
    max_joint_velocity: 6.0
    max_linear_velocity: 1.2
    # The gripper has a limit of its own. This also reaches one called Jaw, gripper_joint or 6.
    joint:
      gripper: {max_velocity: 7.0}

    engage_velocity: 1.0
    engage_time: 1.0
