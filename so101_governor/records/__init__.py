"""The audit log and the flight recorder. No ROS.

`client` runs beside the governor and sends each decision, as an `entry`, to the `writer` process.
There the `journal` picks the lines of the `audit` log, and the `recorder` cuts out the seconds
around an incident. `bag` encodes those, and `retention` finds them room.
"""
