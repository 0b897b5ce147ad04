# ros2_control for one arm, in any namespace. so101.launch.py adds the controllers that the
# governor's controller_type, gripper_controller_type and joints ask for. What is given here wins.
/**/controller_manager:
  ros__parameters:
    update_rate: 100  # Hz
    # A parked arm rests outside its URDF limits, and with this on the manager aborts there.
    # The governor enforces the limits, and lets such an arm come back inside.
    enforce_command_limits: false
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
