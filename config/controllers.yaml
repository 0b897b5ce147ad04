# ros2_control for one arm, in any namespace. so101.launch.py fills in the forward position
# controller's `joints` from the governor's, unless they are given here.
/**/controller_manager:
  ros__parameters:
    update_rate: 100  # Hz
    # A parked arm rests outside its URDF limits, and with this on the manager aborts there.
    # The governor enforces the limits, and lets such an arm come back inside.
    enforce_command_limits: false
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    forward_position_controller:
      type: forward_command_controller/ForwardCommandController

/**/forward_position_controller:
  ros__parameters:
    interface_name: position
