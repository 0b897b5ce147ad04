"""The audit log and the flight recorder. No ROS."""
