"""How to bring ros2_control back, in the same words for the status and for `check --live`."""

BROADCASTER = "joint_state_broadcaster"


def activate_controller(controller: str) -> str:
    """Return the remedy for a controller, by its full name, whose arm still reports."""
    namespace, _, name = controller.rpartition("/")
    manager = f" -c {namespace}/controller_manager" if namespace else ""
    return (
        f"run `ros2 control switch_controllers --activate {name}{manager}`, with"
        " `--deactivate` for any controller that has taken the arm"
    )


def revive_driver(role: str) -> str:
    """Return the remedy for the driver of the "follower" or the "leader" that has fallen silent.

    After a bad reply it may read each joint from another servo, and on activation it commands what
    it read. So nobody is told to activate it.
    """
    return (
        f"unless it recovers by itself, as under so101.launch.py, check the {role}'s power and"
        " cable, support the arm, and launch again"
    )


def is_leader(topic: str, publisher: str) -> bool:
    """Whether a source is, by its names, a leader arm, which reports even while it lies still."""
    return topic.endswith("/joint_states") or "leader" in publisher or "broadcaster" in publisher
