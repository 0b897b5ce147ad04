"""The yardstick: a bare rclpy relay with the governor's topics, which also hears the feedback."""

import os

import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from so101_governor.ros.messages import COMMANDS, FEEDBACK, hears_everyone
from so101_governor.ros.transport import udp_environment


def main() -> None:
    """Relay until killed."""
    os.environ.update(udp_environment())  # the same transport as the governor
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node("so101_governor")
    output = node.create_publisher(Float64MultiArray, COMMANDS, 100)

    def relay(message: JointState) -> None:
        output.publish(Float64MultiArray(data=message.position))

    node.create_subscription(JointState, "~/joint_command", relay, hears_everyone(1000))
    node.create_subscription(JointState, FEEDBACK, lambda _: None, hears_everyone(5))
    rclpy.spin(node)


if __name__ == "__main__":
    main()
