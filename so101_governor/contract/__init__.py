"""The execution contract, and how parameters and a running graph are held to it. No ROS."""
