"""What the arm is: its description, calibration, transmissions, kinematics and servos."""
