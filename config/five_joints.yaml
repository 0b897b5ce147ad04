# For a forward controller that has the five arm joints, the gripper being on an action.
# A gripper in the commands is ignored, and nothing here guards it.
/**:
  ros__parameters:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    gripper_joint: ""
