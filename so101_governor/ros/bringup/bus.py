"""Talks to the servos over the serial port, while the driver does not.

Two arms trade `/dev/ttyACM*` names whenever they are plugged in in another order, and the driver
would then power the leader and let the follower fall. LeRobot stores each joint's homing offset
in its servo as well as in the calibration file, so the offsets tell whose arm is on a port.

Unlike the driver, this checks whose reply it reads, and asks again for one that is lost.
"""

import errno
import struct
from collections.abc import Iterable
from typing import NamedTuple

from serial import Serial

from so101_governor.model.source import FileError

_BAUD = 1_000_000
_HEADER = b"\xff\xff"
_READ, _WRITE = 0x02, 0x03
_HOMING_OFFSET, _TORQUE, _GOAL = 31, 40, 42  # the registers' addresses
_STATE = struct.Struct("<BxH12xH")  # from _TORQUE on: the torque switch, the goal, the position
_FRAMING = 6  # bytes around a reply's data: header, id, length, status, checksum
_REPLY_TIME = 0.1  # s; a servo answers within a millisecond, a USB adapter may add 16
_TRIES = 3  # a lost packet is not a missing servo

_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "no such port; plug the arm in, and look in /dev/serial/by-id/",
    errno.EACCES: "no permission to open this port; join the group dialout, and log in again",
    errno.EBUSY: "another program has this port open; end it first",
}


class ServoState(NamedTuple):
    """Whether a servo's torque is on, and its goal and its position in ticks."""

    torque: bool
    goal: int
    position: int


class Bus:
    """An open port. Its methods raise `FileError` if the port fails.

    The driver locks the port against later comers, so open it first to share it.
    """

    def __init__(self, port: str) -> None:
        self._port = port
        try:
            self._serial = Serial(port, _BAUD, timeout=_REPLY_TIME)
        except OSError as error:
            other = f"not a serial port; look in /dev/serial/by-id/ ({error})"
            raise FileError(port, _REMEDIES.get(error.errno, other)) from None

    def close(self) -> None:
        """Close the port."""
        self._serial.close()

    def homing_offsets(self, servos: Iterable[int]) -> dict[int, int]:
        """Return the homing offset, in ticks, of each of these servos that answers."""
        read = {servo: self._ask(servo, bytes([_READ, _HOMING_OFFSET, 2]), 2) for servo in servos}
        return {s: _signed(int.from_bytes(r, "little"), bit=11) for s, r in read.items() if r}

    def state(self, servo: int) -> ServoState | None:
        """Return a servo's state, or None if it is silent."""
        if (data := self._ask(servo, bytes([_READ, _TORQUE, _STATE.size]), _STATE.size)) is None:
            return None
        torque, goal, position = _STATE.unpack(data)
        return ServoState(bool(torque), _signed(goal), _signed(position))

    def stiffen(self, servo: int, position: int) -> bool:
        """Switch a servo's torque on, with its goal at `position`. Returns whether it answered."""
        goal = struct.pack("<BBH", _WRITE, _GOAL, abs(position) | (position < 0) << 15)
        requests = goal, bytes([_WRITE, _TORQUE, 1])
        return all(self._ask(servo, request, 0) is not None for request in requests)

    def discard(self) -> None:
        """Drop the bytes that nobody has read, which the driver would take for its next replies."""
        self._exchange(b"", 0)

    def _ask(self, servo: int, instruction: bytes, size: int) -> bytes | None:
        request = bytes([servo, len(instruction) + 1]) + instruction
        start = _HEADER + bytes([servo, size + 2])
        for _ in range(_TRIES):
            reply = self._exchange(_HEADER + request + _checksum(request), size + _FRAMING)
            if reply.startswith(start) and reply[size + 5 :] == _checksum(reply[2:-1]):
                return reply[5:-1]
        return None

    def _exchange(self, packet: bytes, size: int) -> bytes:
        try:
            self._serial.read_all()  # what is left of a late reply
            self._serial.write(packet)
            return bytes(self._serial.read(size))
        except OSError as error:
            raise FileError(self._port, f"the port failed: {error}") from None


def _signed(word: int, bit: int = 15) -> int:
    return -(word ^ 1 << bit) if word >> bit & 1 else word


def _checksum(body: bytes) -> bytes:
    return bytes([~sum(body) & 0xFF])
