# The governor's defaults, in radians, metres and seconds. Copy this file and keep what you change.
# docs/tuning.md says which ones matter, and docs/parameters.md lists them all.
/**:
  ros__parameters:
    # The controller's joints, in its order. Without this, they come from the URDF.
    # joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]

    # Position limits are the URDF's, or better, the ranges that LeRobot recorded for your arm.
    # urdf_file: /path/to/so101.urdf
    # calibration_file: /path/to/follower.json
    # 2048 for a driver that reads 0 rad at that tick on every servo; see docs/files.md.
    zero_tick: 0

    # Slower motion passes untouched. Faster motion is clamped: no link goes over the first, in m/s,
    # and no joint over the second, which is 3.0 for an arm with no model in space.
    max_linear_velocity: 1.0
    # max_joint_velocity: 5.0
    # joint:
    #   gripper: {max_velocity: 5.0}
    #   shoulder_pan: {max_velocity: 2.0, min_position: -1.2, max_position: 1.2}

    # Off at 0. People seldom exceed 30 rad/s^2.
    max_joint_acceleration: 0.0
    # Smooth a joint that buzzes, and fade in a step that no hand can make.
    calm_shaking: true
    fade_seams: true

    # A step of the input that is faster than this is a jump, and moves nothing. One under the
    # least step never is, and one over the largest always is.
    reject_joint_velocity: 20.0
    reject_min_step: 0.35
    reject_max_step: 0.7
    # In thirtieths of a second: until steady input after a jump is a new target, and until a
    # source that has jumped twice is believed again.
    max_consecutive_rejections: 30
    recovery_frames: 3

    # The turning speed and the jumps of poses.
    max_angular_velocity: 6.0
    reject_linear_velocity: 3.0
    reject_angular_velocity: 20.0
    follow_orientation: true

    # Motion starts from the measured arm at engage_velocity, and reaches the full limit after
    # engage_time. A first target further away than the gap or the distance needs ~/engage.
    engage_velocity: 0.5
    engage_time: 3.0
    max_engage_gap: 1.0
    max_engage_distance: 0.15

    # The arm holds when commands or feedback stop, and frames later than max_age are stale.
    command_timeout: 1.0
    feedback_timeout: 0.5
    max_age: 0.25

    # How far a command may run ahead of a joint at speed, and of one that is not seen to move.
    max_lead: 0.8
    stall_error: 0.35
    # A joint that stands against its command for this long is backed off; a gripper, to max_squeeze.
    stall_time: 0.3
    max_squeeze: 0.22

    # Slow the arm near the table and near itself. The table's height is measured from the underside
    # of the base; -2 means that there is none.
    contact: {enabled: true, table_height: 0.0}
    # Hold while the feedback contradicts itself, or something else moves the arm.
    hold_on_doubt: true

    # For a policy of 10 Hz or so, set this to the controller's rate to get small, even steps.
    output_rate: 0.0

    # The higher priority takes the arm over. With these, a leader arm overrides a policy:
    # joint_priority: 1
    # array_priority: 0

    # Boundaries that the tool may not cross at all. For a floor at the table, switch the torque off,
    # rest the gripper's tip on it, and read position.z from /so101_governor/tool_pose. Do not
    # assume 0: real tools go 22 mm below the base's zero.
    # workspace:
    #   floor: {height: -0.022, margin: 0.005}
    #   keep_in: {x_min: -0.1, y_min: -0.35, y_max: 0.35, margin: 0.01}
    #   keep_out:
    #     camera: {x_min: 0.3, x_max: 0.4, y_min: 0.1, y_max: 0.2, z_max: 0.3, margin: 0.02}
