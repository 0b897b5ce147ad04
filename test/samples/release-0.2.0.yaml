# Printed by `python -m surface` at release 0.2.0. It is never printed again.
command_line:
  check:
    --duration: {default: null, values: null}
    --live: {default: false, values: 0}
    --namespace: {default: null, values: null}
    --node: {default: null, values: null}
    --params: {default: null, values: null}
    positional: ['?']
    required: []
  commands: {governor: true, so101-governor: true}
  config:
    --calibration: {default: null, values: null}
    --joints:
      default: []
      values: +
    --output: {default: null, values: null}
    --reversed:
      default: []
      values: +
    --urdf: {default: null, values: null}
    --zero-tick: {default: null, values: null}
    -o: {default: null, values: null}
    positional: []
    required: []
  demo:
    --arm: {default: null, values: null}
    --calibration: {default: null, values: null}
    --commands: {default: null, values: null}
    --input: {default: null, values: null}
    --measured: {default: null, values: null}
    --measured-units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    --plot: {default: null, values: null}
    --rate: {default: null, values: null}
    --time-column: {default: null, values: null}
    --time-unit: {default: null, ms: true, ns: true, s: true, us: true, values: null}
    --units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    positional: []
    required: []
  no verb:
    --version: {default: ==SUPPRESS==, values: 0}
    positional: [A...]
    required: []
  replay:
    --arm: {default: null, values: null}
    --calibration: {default: null, values: null}
    --commands: {default: null, values: null}
    --fail-on-reject: {default: false, values: 0}
    --inject: {default: false, values: 0}
    --json: {default: false, values: 0}
    --measured: {default: null, values: null}
    --measured-units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    --open-limits: {default: false, values: 0}
    --params: {default: null, values: null}
    --rate: {default: null, values: null}
    --relative: {default: false, values: 0}
    --report: {default: null, values: null}
    --seed: {default: 0, values: null}
    --time-column: {default: null, values: null}
    --time-unit: {default: null, ms: true, ns: true, s: true, us: true, values: null}
    --units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    -p: {default: null, values: null}
    positional: [null]
    required: []
  run:
    positional: []
    required: []
  shapes:
    --capsules: {'1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true,
      default: 3, values: null}
    --output: {default: null, values: null}
    -o: {default: null, values: null}
    positional: [null]
    required: []
  sim:
    positional: []
    required: []
  tune:
    --arm: {default: null, values: null}
    --calibration: {default: null, values: null}
    --commands: {default: null, values: null}
    --measured: {default: null, values: null}
    --measured-units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    --open-limits: {default: false, values: 0}
    --output: {default: null, values: null}
    --params: {default: null, values: null}
    --rate: {default: null, values: null}
    --relative: {default: false, values: 0}
    --share: {default: 99.9, values: null}
    --time-column: {default: null, values: null}
    --time-unit: {default: null, ms: true, ns: true, s: true, us: true, values: null}
    --units: {default: null, degrees: true, normalised: true, radians: true, ticks: true, values: null}
    -o: {default: null, values: null}
    -p: {default: null, values: null}
    positional: [+]
    required: []
  urdf:
    --form: {default: null, ros1: true, ros2_control: true, values: null}
    --output: {default: null, values: null}
    --params: {default: null, values: null}
    --urdf: {default: null, values: null}
    -o: {default: null, values: null}
    positional: []
    required: [--params]
graph:
  diagnostics: {age_max_ms: true, age_median_ms: true, age_p99_ms: true, clamped: true, clamped.acceleration: true,
    clamped.contact: true, clamped.engage: true, clamped.lead: true, clamped.position: true, clamped.reach: true,
    clamped.seam: true, clamped.shaking: true, clamped.squeeze: true, clamped.stall: true, clamped.velocity: true,
    clamped.workspace: true, clock_steps: true, command_timeouts: true, feedback_ignored: true, feedback_timeouts: true,
    frames_lost: true, ik_cause: true, ik_orientation_error_rad: true, ik_position_error_m: true, input_rate_hz: true,
    last_rejection: true, lifecycle: true, passed: true, rejected: true, rejected.doubt: true, rejected.duplicate: true,
    rejected.future: true, rejected.gap: true, rejected.inactive: true, rejected.jump: true, rejected.malformed: true,
    rejected.no_feedback: true, rejected.non_finite: true, rejected.other_source: true, rejected.out_of_range: true,
    rejected.reordered: true, rejected.stale: true, rejected.stopped: true, rejected.unsettled: true,
    rejected.wrong_frame: true, shadow: true, source: true, stalls: true, state: true, stops: true, topic.array_command: true,
    topic.commands: true, topic.enable: true, topic.estop: true, topic.gripper_command: true, topic.joint_command: true,
    topic.joint_states: true, topic.joint_trajectory: true, topic.pose_command: true, topic.status: true}
  forward_position_controller:
    parameters: {joints: 9, obstacle.elbow_flex.max: 3, obstacle.elbow_flex.min: 3, obstacle.gripper.max: 3,
      obstacle.gripper.min: 3, obstacle.shoulder_lift.max: 3, obstacle.shoulder_lift.min: 3, obstacle.shoulder_pan.max: 3,
      obstacle.shoulder_pan.min: 3, obstacle.wrist_flex.max: 3, obstacle.wrist_flex.min: 3, obstacle.wrist_roll.max: 3,
      obstacle.wrist_roll.min: 3, start.elbow_flex: 3, start.gripper: 3, start.shoulder_lift: 3, start.shoulder_pan: 3,
      start.wrist_flex: 3, start.wrist_roll: 3, use_sim_time: 1}
    publishes: {/joint_states: sensor_msgs/msg/JointState, /parameter_events: rcl_interfaces/msg/ParameterEvent,
      /rosout: rcl_interfaces/msg/Log}
    serves: {/forward_position_controller/describe_parameters: rcl_interfaces/srv/DescribeParameters,
      /forward_position_controller/get_parameter_types: rcl_interfaces/srv/GetParameterTypes, /forward_position_controller/get_parameters: rcl_interfaces/srv/GetParameters,
      /forward_position_controller/list_parameters: rcl_interfaces/srv/ListParameters, /forward_position_controller/set_parameters: rcl_interfaces/srv/SetParameters,
      /forward_position_controller/set_parameters_atomically: rcl_interfaces/srv/SetParametersAtomically}
    subscribes: {/forward_position_controller/commands: std_msgs/msg/Float64MultiArray}
  so101_governor:
    parameters: {apply_transmissions: 1, array_priority: 2, audit_max_bytes: 2, autostart: 1, base_frame: 4,
      calibration_file: 4, calm_shaking: 1, command_timeout: 3, contact.enabled: 1, contact.max_speed: 3,
      contact.shapes_file: 4, contact.table_height: 3, controller_type: 4, enable_timeout: 3, engage_time: 3,
      engage_velocity: 3, fade_seams: 1, feedback_timeout: 3, flight_max_bytes: 2, flight_time_after: 3,
      flight_time_before: 3, follow_orientation: 1, gripper_controller_type: 4, gripper_joint: 4, hold_on_doubt: 1,
      input_calibration_file: 4, input_units: 4, joint.elbow_flex.input_name: 4, joint.elbow_flex.input_offset: 3,
      joint.elbow_flex.input_reversed: 1, joint.elbow_flex.input_scale: 3, joint.elbow_flex.max_position: 3,
      joint.elbow_flex.max_velocity: 3, joint.elbow_flex.min_position: 3, joint.elbow_flex.offset: 3,
      joint.elbow_flex.park_position: 3, joint.elbow_flex.reduction: 3, joint.elbow_flex.reversed: 1,
      joint.gripper.input_name: 4, joint.gripper.input_offset: 3, joint.gripper.input_reversed: 1, joint.gripper.input_scale: 3,
      joint.gripper.max_position: 3, joint.gripper.max_velocity: 3, joint.gripper.min_position: 3, joint.gripper.offset: 3,
      joint.gripper.park_position: 3, joint.gripper.reduction: 3, joint.gripper.reversed: 1, joint.shoulder_lift.input_name: 4,
      joint.shoulder_lift.input_offset: 3, joint.shoulder_lift.input_reversed: 1, joint.shoulder_lift.input_scale: 3,
      joint.shoulder_lift.max_position: 3, joint.shoulder_lift.max_velocity: 3, joint.shoulder_lift.min_position: 3,
      joint.shoulder_lift.offset: 3, joint.shoulder_lift.park_position: 3, joint.shoulder_lift.reduction: 3,
      joint.shoulder_lift.reversed: 1, joint.shoulder_pan.input_name: 4, joint.shoulder_pan.input_offset: 3,
      joint.shoulder_pan.input_reversed: 1, joint.shoulder_pan.input_scale: 3, joint.shoulder_pan.max_position: 3,
      joint.shoulder_pan.max_velocity: 3, joint.shoulder_pan.min_position: 3, joint.shoulder_pan.offset: 3,
      joint.shoulder_pan.park_position: 3, joint.shoulder_pan.reduction: 3, joint.shoulder_pan.reversed: 1,
      joint.wrist_flex.input_name: 4, joint.wrist_flex.input_offset: 3, joint.wrist_flex.input_reversed: 1,
      joint.wrist_flex.input_scale: 3, joint.wrist_flex.max_position: 3, joint.wrist_flex.max_velocity: 3,
      joint.wrist_flex.min_position: 3, joint.wrist_flex.offset: 3, joint.wrist_flex.park_position: 3,
      joint.wrist_flex.reduction: 3, joint.wrist_flex.reversed: 1, joint.wrist_roll.input_name: 4, joint.wrist_roll.input_offset: 3,
      joint.wrist_roll.input_reversed: 1, joint.wrist_roll.input_scale: 3, joint.wrist_roll.max_position: 3,
      joint.wrist_roll.max_velocity: 3, joint.wrist_roll.min_position: 3, joint.wrist_roll.offset: 3,
      joint.wrist_roll.park_position: 3, joint.wrist_roll.reduction: 3, joint.wrist_roll.reversed: 1,
      joint_priority: 2, joints: 9, load_time: 3, max_age: 3, max_angular_velocity: 3, max_consecutive_rejections: 2,
      max_dt: 3, max_engage_distance: 3, max_engage_gap: 3, max_joint_acceleration: 3, max_joint_velocity: 3,
      max_lead: 3, max_linear_velocity: 3, max_squeeze: 3, min_dt: 3, nominal_dt: 3, output_rate: 3, pose_priority: 2,
      record_directory: 4, recovery_frames: 2, reject_angular_velocity: 3, reject_joint_velocity: 3, reject_linear_velocity: 3,
      reject_max_angular_step: 3, reject_max_linear_step: 3, reject_max_step: 3, reject_min_angular_step: 3,
      reject_min_linear_step: 3, reject_min_step: 3, require_enable: 1, require_estop: 1, require_feedback: 1,
      shadow: 1, stall_error: 3, stall_time: 3, synced_clocks: 1, tool_frame: 4, trajectory_priority: 2,
      urdf_file: 4, use_sim_time: 1, workspace.floor.height: 3, workspace.floor.margin: 3, workspace.keep_in.margin: 3,
      workspace.keep_in.x_max: 3, workspace.keep_in.x_min: 3, workspace.keep_in.y_max: 3, workspace.keep_in.y_min: 3,
      workspace.keep_in.z_max: 3, workspace.keep_in.z_min: 3, workspace.whole_bodies: 1, zero_tick: 2}
    publishes: {/diagnostics: diagnostic_msgs/msg/DiagnosticArray, /forward_position_controller/commands: std_msgs/msg/Float64MultiArray,
      /parameter_events: rcl_interfaces/msg/ParameterEvent, /rosout: rcl_interfaces/msg/Log, /so101_governor/governed_joints: sensor_msgs/msg/JointState,
      /so101_governor/governed_pose: geometry_msgs/msg/PoseStamped, /so101_governor/markers: visualization_msgs/msg/MarkerArray,
      /so101_governor/status: diagnostic_msgs/msg/DiagnosticStatus, /so101_governor/tool_pose: geometry_msgs/msg/PoseStamped,
      /so101_governor/transition_event: lifecycle_msgs/msg/TransitionEvent}
    serves: {/so101_governor/change_state: lifecycle_msgs/srv/ChangeState, /so101_governor/describe_parameters: rcl_interfaces/srv/DescribeParameters,
      /so101_governor/engage: std_srvs/srv/Trigger, /so101_governor/get_available_states: lifecycle_msgs/srv/GetAvailableStates,
      /so101_governor/get_available_transitions: lifecycle_msgs/srv/GetAvailableTransitions, /so101_governor/get_parameter_types: rcl_interfaces/srv/GetParameterTypes,
      /so101_governor/get_parameters: rcl_interfaces/srv/GetParameters, /so101_governor/get_state: lifecycle_msgs/srv/GetState,
      /so101_governor/get_transition_graph: lifecycle_msgs/srv/GetAvailableTransitions, /so101_governor/list_parameters: rcl_interfaces/srv/ListParameters,
      /so101_governor/park: std_srvs/srv/Trigger, /so101_governor/reset: std_srvs/srv/Trigger, /so101_governor/set_parameters: rcl_interfaces/srv/SetParameters,
      /so101_governor/set_parameters_atomically: rcl_interfaces/srv/SetParametersAtomically, /so101_governor/stop: std_srvs/srv/Trigger}
    subscribes: {/joint_states: sensor_msgs/msg/JointState, /so101_governor/array_command: std_msgs/msg/Float64MultiArray,
      /so101_governor/enable: std_msgs/msg/Bool, /so101_governor/estop: std_msgs/msg/Bool, /so101_governor/gripper_command: std_msgs/msg/Float64,
      /so101_governor/joint_command: sensor_msgs/msg/JointState, /so101_governor/joint_trajectory: trajectory_msgs/msg/JointTrajectory,
      /so101_governor/pose_command: geometry_msgs/msg/PoseStamped}
launch_arguments:
  config: {contract.yaml: true, controllers.yaml: true, diagnostic_aggregator.yaml: true, fast.yaml: true,
    five_joints.yaml: true, governor.yaml: true, ros_physical_ai_demos.yaml: true, slow.yaml: true, so101_ros_physical_ai.yaml: true}
  governor.launch.py: {array_topic: ~/array_command, command_topic: ~/joint_command, controller_topic: forward_position_controller/commands,
    controller_type: '', feedback_topic: joint_states, gripper_controller_topic: gripper_controller/commands,
    gripper_controller_type: '', gripper_topic: ~/gripper_command, namespace: '', params_file: share/config/governor.yaml,
    pose_topic: ~/pose_command, trajectory_topic: ~/joint_trajectory}
  preset.launch.py: {array_topic: '', calibration_file: '', command_topic: '', controller_topic: '', controller_type: '',
    feedback_topic: '', gripper_controller_topic: '', gripper_controller_type: '', gripper_topic: '',
    params_file: '', pose_topic: '', stack: '', trajectory_topic: '', urdf_file: ''}
  so101.launch.py: {calibration_file: '', check_servos: 'true', controller_type: '', controllers_file: '',
    gripper_controller_type: '', hardware: mock, leader_calibration_file: '', leader_port: '', namespace: '',
    params_file: '', park_on_exit: 'false', port: '', urdf_file: ''}
library:
  Band: {CLAMPED: clamped, PASSED: passed, REJECTED: rejected}
  Cause: {ACCELERATION: acceleration, CONTACT: contact, ENGAGE: engage, LEAD: lead, POSITION: position,
    REACH: reach, SEAM: seam, SHAKING: shaking, SQUEEZE: squeeze, STALL: stall, VELOCITY: velocity, WORKSPACE: workspace}
  Decision:
    (): {age: place 5 = None, band: place 3 = None, clamps: place 2 = (), events: place 10 = (), message: place
        7 = '', output: place 1 = None, positions: place 0 = None, reason: place 6 = None, refused: place
        8 = False, required: '', solution: place 11 = None, source: place 4 = None, state: 'place 9 =
        <State.IDLE: ''idle''>'}
    age: attribute
    band: attribute
    clamps: attribute
    events: attribute
    message: attribute
    output: attribute
    positions: attribute
    reason: attribute
    refused: attribute
    solution: attribute
    source: attribute
    state: attribute
  EePoseRateLimiter:
    (): {config: place 0 = None, required: ''}
    reset: {required: '', seed: place 0 = None}
    step: {orientation: place 1, position: place 0, required: position orientation, stamp: place 2 = None}
  Governor:
    (): {config: place 0, remedies: place 1 = None, required: config}
    activate: {now: place 0, required: now}
    array_command: {now: place 1, positions: place 0, required: positions now}
    block: {now: place 1, required: why now, why: place 0}
    cancel_trajectory: {names: place 0, now: place 1, required: names now}
    config: attribute
    deactivate: {now: place 0, required: now}
    ease: {joint: place 0, now: place 3, required: joint slack why now, slack: place 1, why: place 2}
    enable: {held: place 0, now: place 1, required: held now}
    engage: {now: place 0, required: now}
    estop: {now: place 1, pressed: place 0, required: pressed now}
    estop_lost: {now: place 0, required: now}
    explain: {required: ''}
    feedback: {names: place 0, now: place 2, positions: place 1, required: names positions now}
    gripper_command: {now: place 1, position: place 0, required: position now}
    joint_command: {names: place 0, now: place 3, positions: place 1, required: names positions stamp
        now, stamp: place 2, wall_time: place 4 = None}
    measured: attribute
    moving: attribute
    notes: {required: ''}
    park: {now: place 0, required: now}
    pose_command: {frame_id: place 2, now: place 4, orientation: place 1, position: place 0, required: position
        orientation frame_id stamp now, stamp: place 3, wall_time: place 5 = None}
    progress: {required: ''}
    reconfigure: {config: place 0, now: place 1, required: config now}
    reset: {now: place 0, required: now}
    state: attribute
    stop: {by: place 1 = '', now: place 0, required: now}
    tick: {now: place 0, required: now}
    tool_pose: {required: ''}
    trajectory_command: {names: place 0, now: place 3, points: place 1, required: names points stamp now,
      stamp: place 2, wall_time: place 4 = None}
    warnings: {required: ''}
  GovernorError: {BaseException: base, Exception: base, object: base}
  JointRateLimiter:
    (): {config: place 1 = None, joint_names: place 0, required: joint_names}
    reset: {required: '', seed: place 0 = None}
    step: {positions: place 0, required: positions, stamp: place 1 = None}
  Level: {ERROR: 2, OK: 0, WARN: 1}
  RateLimiterConfig:
    (): {gripper_joint: place 18 = '', joint_velocity_overrides: place 3 = <factory>, max_angular_velocity: place
        1 = 1.5, max_consecutive_rejections: place 10 = 30, max_dt: place 5 = 0.1, max_joint_velocity: place
        2 = 1.5, max_linear_velocity: place 0 = 0.25, min_dt: place 6 = 0.0001, nominal_dt: place 4 =
        0.016666666666666666, recovery_frames: place 11 = None, reject_angular_velocity: place 8 = None,
      reject_joint_velocity: place 9 = None, reject_linear_velocity: place 7 = None, reject_max_angular_step: place
        17 = None, reject_max_linear_step: place 15 = None, reject_max_step: place 13 = None, reject_min_angular_step: place
        16 = None, reject_min_linear_step: place 14 = None, reject_min_step: place 12 = None, required: ''}
    gripper_joint: attribute
    joint_velocity_overrides: attribute
    max_angular_velocity: attribute
    max_consecutive_rejections: attribute
    max_dt: attribute
    max_joint_velocity: attribute
    max_linear_velocity: attribute
    min_dt: attribute
    nominal_dt: attribute
    recovery_frames: attribute
    reject_angular_velocity: attribute
    reject_joint_velocity: attribute
    reject_linear_velocity: attribute
    reject_max_angular_step: attribute
    reject_max_linear_step: attribute
    reject_max_step: attribute
    reject_min_angular_step: attribute
    reject_min_linear_step: attribute
    reject_min_step: attribute
  Reason: {DOUBT: doubt, DUPLICATE: duplicate, FUTURE: future, GAP: gap, INACTIVE: inactive, JUMP: jump,
    MALFORMED: malformed, NON_FINITE: non_finite, NO_FEEDBACK: no_feedback, OTHER_SOURCE: other_source,
    OUT_OF_RANGE: out_of_range, REORDERED: reordered, STALE: stale, STOPPED: stopped, UNSETTLED: unsettled,
    WRONG_FRAME: wrong_frame}
  Remedies:
    (): {activate: place 4 = 'call activate()', enable: place 7 = 'call enable(True)', engage: place 6
        = 'call engage()', estop: place 1 = 'the emergency stop', feedback: place 2 = 'the feedback',
      no_feedback: place 9 = 'no feedback; check the follower and its cable', release_estop: place 8 =
        'release the emergency stop', required: '', reset: place 5 = 'call reset()', stop: place 0 = 'request',
      tool_pose: place 3 = 'tool_pose()'}
    activate: attribute
    enable: attribute
    engage: attribute
    estop: attribute
    feedback: attribute
    no_feedback: attribute
    release_estop: attribute
    reset: attribute
    stop: attribute
    tool_pose: attribute
  Session:
    (): {governor: place 0, required: governor, say: place 1 = None}
    add: {decision: place 0, message: place 3 = None, now: place 1, required: decision now, topic: place
        2 = ''}
    close_records: {patience: place 0 = None, required: ''}
    level: {required: ''}
    open_records: {name: place 0, required: name}
    poll: {now: place 0, required: now}
    reconfigure: {config: place 0, now: place 1, required: config now}
    summary: {required: ''}
    warnings: {required: ''}
  State: {BLOCKED: blocked, DISABLED: disabled, DOUBT: doubt, ENGAGING: engaging, FOLLOWING: following,
    GAP: gap, HOLDING: holding, IDLE: idle, INACTIVE: inactive, NO_FEEDBACK: no_feedback, PARKED: parked,
    PARKING: parking, STALLED: stalled, STOPPED: stopped}
  Units:
    (): {config: place 0, required: config units, units: place 1}
    from_radians: {positions: place 0, required: positions}
    to_radians: {required: values, values: place 0}
  a clamp: [subject, cause]
  a config: {contact: attribute, hashes: attribute, input_map: attribute, kinematics: attribute, no_kinematics: attribute,
    settings: attribute, transmission: attribute, warnings: attribute, workspace: attribute}
  a pose: [position, orientation]
  a session: {faults: attribute, governor: attribute, last_rejection: attribute, solution: attribute,
    tally: attribute}
  a solution: [positions, position_error, orientation_error, cause, memory, travel, slowed_by, boundary]
  a source: {ARRAY: array, JOINT: joint, POSE: pose, TRAJECTORY: trajectory}
  an event: [kind, message, by_operator]
  an event's kind: {CLOCK_STEP: clock_step, COMMAND_TIMEOUT: command_timeout, CONTACT: contact, ENGAGE: engage,
    FEEDBACK_TIMEOUT: feedback_timeout, PARAMETERS: parameters, PARK: park, RESET: reset, SOURCE: source,
    STALL: stall, STALL_RELEASED: stall_released, STATE: state, STOP: stop, TRAJECTORY: trajectory}
  load_config: {file: place keyword = None, parameters: place 0 = None, required: ''}
  notes: [owner, unstamped, ignored_feedback]
  progress: [time_left, tracking_error]
parameters:
  apply_transmissions: true
  array_priority: 0
  audit_max_bytes: 10000000
  autostart: true
  base_frame: base_link
  calibration_file: ''
  calm_shaking: true
  command_timeout: 1.0
  contact.enabled: true
  contact.max_speed: 0.2
  contact.shapes_file: ''
  contact.table_height: 0.0
  controller_type: forward
  enable_timeout: 0.5
  engage_time: 2.0
  engage_velocity: 0.5
  fade_seams: true
  feedback_timeout: 0.5
  flight_max_bytes: 100000000
  flight_time_after: 2.0
  flight_time_before: 5.0
  follow_orientation: true
  gripper_controller_type: none
  gripper_joint: gripper
  hold_on_doubt: true
  input_calibration_file: ''
  input_units: radians
  joint.elbow_flex.input_name: ''
  joint.elbow_flex.input_offset: 0.0
  joint.elbow_flex.input_reversed: false
  joint.elbow_flex.input_scale: 1.0
  joint.elbow_flex.max_position: 1.69
  joint.elbow_flex.max_velocity: 3.0
  joint.elbow_flex.min_position: -1.69
  joint.elbow_flex.offset: 0.0
  joint.elbow_flex.park_position: 13.0
  joint.elbow_flex.reduction: 1.0
  joint.elbow_flex.reversed: false
  joint.gripper.input_name: ''
  joint.gripper.input_offset: 0.0
  joint.gripper.input_reversed: false
  joint.gripper.input_scale: 1.0
  joint.gripper.max_position: 1.74533
  joint.gripper.max_velocity: 5.0
  joint.gripper.min_position: -0.174533
  joint.gripper.offset: 0.0
  joint.gripper.park_position: 13.0
  joint.gripper.reduction: 1.0
  joint.gripper.reversed: false
  joint.shoulder_lift.input_name: ''
  joint.shoulder_lift.input_offset: 0.0
  joint.shoulder_lift.input_reversed: false
  joint.shoulder_lift.input_scale: 1.0
  joint.shoulder_lift.max_position: 1.74533
  joint.shoulder_lift.max_velocity: 3.0
  joint.shoulder_lift.min_position: -1.74533
  joint.shoulder_lift.offset: 0.0
  joint.shoulder_lift.park_position: 13.0
  joint.shoulder_lift.reduction: 1.0
  joint.shoulder_lift.reversed: false
  joint.shoulder_pan.input_name: ''
  joint.shoulder_pan.input_offset: 0.0
  joint.shoulder_pan.input_reversed: false
  joint.shoulder_pan.input_scale: 1.0
  joint.shoulder_pan.max_position: 1.91986
  joint.shoulder_pan.max_velocity: 3.0
  joint.shoulder_pan.min_position: -1.91986
  joint.shoulder_pan.offset: 0.0
  joint.shoulder_pan.park_position: 13.0
  joint.shoulder_pan.reduction: 1.0
  joint.shoulder_pan.reversed: false
  joint.wrist_flex.input_name: ''
  joint.wrist_flex.input_offset: 0.0
  joint.wrist_flex.input_reversed: false
  joint.wrist_flex.input_scale: 1.0
  joint.wrist_flex.max_position: 1.65806
  joint.wrist_flex.max_velocity: 3.0
  joint.wrist_flex.min_position: -1.65806
  joint.wrist_flex.offset: 0.0
  joint.wrist_flex.park_position: 13.0
  joint.wrist_flex.reduction: 1.0
  joint.wrist_flex.reversed: false
  joint.wrist_roll.input_name: ''
  joint.wrist_roll.input_offset: 0.0
  joint.wrist_roll.input_reversed: false
  joint.wrist_roll.input_scale: 1.0
  joint.wrist_roll.max_position: 2.84121
  joint.wrist_roll.max_velocity: 3.0
  joint.wrist_roll.min_position: -2.74385
  joint.wrist_roll.offset: 0.0
  joint.wrist_roll.park_position: 13.0
  joint.wrist_roll.reduction: 1.0
  joint.wrist_roll.reversed: false
  joint_priority: 0
  joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
  load_time: 2.0
  max_age: 0.25
  max_angular_velocity: 6.0
  max_consecutive_rejections: 30
  max_dt: 0.1
  max_engage_distance: 0.15
  max_engage_gap: 1.0
  max_joint_acceleration: 0.0
  max_joint_velocity: 3.0
  max_lead: 0.8
  max_linear_velocity: 1.0
  max_squeeze: 0.3
  min_dt: 0.0001
  nominal_dt: 0.016666666666666666
  output_rate: 0.0
  pose_priority: 0
  record_directory: ''
  recovery_frames: 3
  reject_angular_velocity: 20.0
  reject_joint_velocity: 20.0
  reject_linear_velocity: 3.0
  reject_max_angular_step: 1.0
  reject_max_linear_step: 0.12
  reject_max_step: 0.7
  reject_min_angular_step: 0.5
  reject_min_linear_step: 0.05
  reject_min_step: 0.35
  require_enable: false
  require_estop: false
  require_feedback: true
  shadow: false
  stall_error: 0.35
  stall_time: 0.5
  synced_clocks: false
  tool_frame: gripper_frame_link
  trajectory_priority: 0
  transmission.wrist.actuator1_reduction: 1.0
  transmission.wrist.actuator2_reduction: 1.0
  transmission.wrist.joints: [wrist_flex, wrist_roll]
  transmission.wrist.kind: differential
  urdf_file: ''
  workspace.floor.height: -2.0
  workspace.floor.margin: 0.0
  workspace.keep_in.margin: 0.0
  workspace.keep_in.x_max: 2.0
  workspace.keep_in.x_min: -2.0
  workspace.keep_in.y_max: 2.0
  workspace.keep_in.y_min: -2.0
  workspace.keep_in.z_max: 2.0
  workspace.keep_in.z_min: -2.0
  workspace.keep_out.box.margin: 0.0
  workspace.keep_out.box.x_max: 1.1
  workspace.keep_out.box.x_min: 1.0
  workspace.keep_out.box.y_max: 1.1
  workspace.keep_out.box.y_min: 1.0
  workspace.keep_out.box.z_max: 1.1
  workspace.keep_out.box.z_min: 1.0
  workspace.whole_bodies: false
  zero_tick: 0
replay_summary:
  frames: 7
  keys:
    arms: {}
    causes: {}
    clamped: {}
    episodes: {}
    events:
      stop: {}
    frames: {}
    lag:
      limits: {}
      max: {}
      mean: {}
    notes: {}
    passed: {}
    path: {}
    reasons:
      stopped: {}
    rejected: {}
    seconds: {}
    worst: {}
