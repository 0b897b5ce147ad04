# Every key that a shapes file of version 1 can have.
version: 1
extends: so101
bodies:
  camera:
    link: gripper_link
    capsules:
      - {from: [0.0, 0.05, 0.0], radius: 0.01}
      - {from: [0.0, 0.05, 0.0], to: [0.0, 0.08, -0.02], radius: 0.02}
    points:
      - [0.0, 0.1, -0.02]
never_touch:
  - [camera, lower_arm_link]
