rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    so101_governor.format: '1'
    so101_governor.hashes: '{}'
    so101_governor.node: /so101_governor
    so101_governor.parameters: '{"joints": ["shoulder_pan", "shoulder_lift", "elbow_flex",
      "wrist_flex", "wrist_roll", "gripper"], "gripper_joint": "gripper", "urdf_file":
      "", "calibration_file": "", "apply_transmissions": true, "input_units": "radians",
      "input_calibration_file": "", "max_joint_velocity": 3.0, "reject_joint_velocity":
      20.0, "reject_min_step": 0.35, "reject_max_step": 0.7, "max_consecutive_rejections":
      30, "recovery_frames": 3, "max_lead": 0.8, "output_rate": 0.0, "max_linear_velocity":
      1.0, "max_angular_velocity": 6.0, "reject_linear_velocity": 3.0, "reject_angular_velocity":
      20.0, "reject_min_linear_step": 0.05, "reject_max_linear_step": 0.12, "reject_min_angular_step":
      0.5, "reject_max_angular_step": 1.0, "base_frame": "base_link", "tool_frame":
      "gripper_frame_link", "follow_orientation": true, "engage_velocity": 0.5, "engage_time":
      2.0, "max_engage_gap": 1.0, "max_engage_distance": 0.15, "min_dt": 0.0001, "nominal_dt":
      0.016666666666666666, "max_dt": 0.1, "max_age": 0.25, "command_timeout": 1.0,
      "feedback_timeout": 0.5, "require_feedback": true, "synced_clocks": false, "autostart":
      true, "shadow": false, "stall_error": 0.35, "stall_time": 0.5, "max_squeeze":
      0.3, "require_enable": false, "enable_timeout": 0.5, "joint_priority": 0, "array_priority":
      0, "pose_priority": 0, "record_directory": "", "audit_max_bytes": 10000000,
      "flight_max_bytes": 100000000, "flight_time_before": 0.2, "flight_time_after":
      0.1, "joint.shoulder_pan.max_velocity": 3.0, "joint.shoulder_pan.min_position":
      -1.91986, "joint.shoulder_pan.max_position": 1.91986, "joint.shoulder_pan.reduction":
      1.0, "joint.shoulder_pan.offset": 0.0, "joint.shoulder_pan.reversed": false,
      "joint.shoulder_pan.input_name": "", "joint.shoulder_pan.input_reversed": false,
      "joint.shoulder_pan.input_scale": 1.0, "joint.shoulder_pan.input_offset": 0.0,
      "joint.shoulder_lift.max_velocity": 3.0, "joint.shoulder_lift.min_position":
      -1.74533, "joint.shoulder_lift.max_position": 1.74533, "joint.shoulder_lift.reduction":
      1.0, "joint.shoulder_lift.offset": 0.0, "joint.shoulder_lift.reversed": false,
      "joint.shoulder_lift.input_name": "", "joint.shoulder_lift.input_reversed":
      false, "joint.shoulder_lift.input_scale": 1.0, "joint.shoulder_lift.input_offset":
      0.0, "joint.elbow_flex.max_velocity": 3.0, "joint.elbow_flex.min_position":
      -1.69, "joint.elbow_flex.max_position": 1.69, "joint.elbow_flex.reduction":
      1.0, "joint.elbow_flex.offset": 0.0, "joint.elbow_flex.reversed": false, "joint.elbow_flex.input_name":
      "", "joint.elbow_flex.input_reversed": false, "joint.elbow_flex.input_scale":
      1.0, "joint.elbow_flex.input_offset": 0.0, "joint.wrist_flex.max_velocity":
      3.0, "joint.wrist_flex.min_position": -1.65806, "joint.wrist_flex.max_position":
      1.65806, "joint.wrist_flex.reduction": 1.0, "joint.wrist_flex.offset": 0.0,
      "joint.wrist_flex.reversed": false, "joint.wrist_flex.input_name": "", "joint.wrist_flex.input_reversed":
      false, "joint.wrist_flex.input_scale": 1.0, "joint.wrist_flex.input_offset":
      0.0, "joint.wrist_roll.max_velocity": 3.0, "joint.wrist_roll.min_position":
      -2.74385, "joint.wrist_roll.max_position": 2.84121, "joint.wrist_roll.reduction":
      1.0, "joint.wrist_roll.offset": 0.0, "joint.wrist_roll.reversed": false, "joint.wrist_roll.input_name":
      "", "joint.wrist_roll.input_reversed": false, "joint.wrist_roll.input_scale":
      1.0, "joint.wrist_roll.input_offset": 0.0, "joint.gripper.max_velocity": 5.0,
      "joint.gripper.min_position": -0.174533, "joint.gripper.max_position": 1.74533,
      "joint.gripper.reduction": 1.0, "joint.gripper.offset": 0.0, "joint.gripper.reversed":
      false, "joint.gripper.input_name": "", "joint.gripper.input_reversed": false,
      "joint.gripper.input_scale": 1.0, "joint.gripper.input_offset": 0.0, "workspace.floor.height":
      -2.0, "workspace.floor.margin": 0.0, "workspace.keep_in.x_min": -2.0, "workspace.keep_in.x_max":
      2.0, "workspace.keep_in.y_min": -2.0, "workspace.keep_in.y_max": 2.0, "workspace.keep_in.z_min":
      -2.0, "workspace.keep_in.z_max": 2.0, "workspace.keep_in.margin": 0.0}'
    so101_governor.rank: incident
    so101_governor.trigger: stop
    so101_governor.trigger_time: '1798192800000099840'
    so101_governor.triggers: '["stop"]'
    so101_governor.version: 0.1.0
  duration:
    nanoseconds: 300000000
  files:
  - duration:
      nanoseconds: 300000000
    message_count: 24
    path: 000001-20261225T100000Z-stop.mcap
    starting_time:
      nanoseconds_since_epoch: 1798192799800099840
  message_count: 24
  relative_file_paths:
  - 000001-20261225T100000Z-stop.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1798192799800099840
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 6
    topic_metadata:
      name: /so101_governor/governed_joints
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 7
    topic_metadata:
      name: /so101_governor/joint_command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 7
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 4
    topic_metadata:
      name: /so101_governor/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: 
        RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  version: 8
