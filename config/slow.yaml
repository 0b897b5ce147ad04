# For an arm's first power-on: slow enough to reach the switch if a joint goes the wrong way.
/**:
  ros__parameters:
    max_joint_velocity: 0.5
    max_linear_velocity: 0.2
    max_angular_velocity: 0.5
    # The gripper has a limit of its own. This also reaches one called Jaw, gripper_joint or 6.
    joint:
      gripper: {max_velocity: 1.0}

    engage_velocity: 0.2
    engage_time: 4.0
    # Leader and follower must start close together, so a wrong zero or sign shows as a gap.
    max_engage_gap: 0.5
    max_engage_distance: 0.08

    # A joint that meets something pushes less hard.
    max_lead: 0.35
    stall_error: 0.25
    max_squeeze: 0.2
