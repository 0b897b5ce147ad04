"""Recordings: reading them, replaying them through the governor, and reporting."""
