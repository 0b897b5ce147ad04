"""A command governor for the SO-101 arm. Importing it needs no ROS."""

__version__ = "0.1.0"
