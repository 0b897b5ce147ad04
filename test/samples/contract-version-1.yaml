version: 1
edges:
  camera:
    owner: the camera driver
    message_type: sensor_msgs/msg/Image
    clock: synced
    rate: 30 Hz
    deadline: 0.2 s
    failure_action: none
  array_command: &array
    owner: the policy
    message_type: std_msgs/Float64MultiArray
    clock: receiver
    rate: 10
    deadline: 1
    failure_action: hold
  joint_states:
    owner: joint_state_broadcaster
    message_type: sensor_msgs/msg/JointState
    clock: receiver
    rate: 100
    deadline: 0.5
    failure_action: hold
  commands:
    <<: *array
    owner: so101_governor
    rate: on_demand
    deadline: none
  bus:
    owner: controller_manager
    message_type: serial
    clock: receiver
    rate: 100
    deadline: 1e-2
    failure_action: deactivate
