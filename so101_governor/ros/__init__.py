"""The ROS 2 nodes, which translate between messages and the core."""
