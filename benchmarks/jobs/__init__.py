"""Ordinary jobs in MuJoCo, each played on the bare arm and on the governed one."""
