"""The rules. No ROS, no files and no clock: time is an argument."""
