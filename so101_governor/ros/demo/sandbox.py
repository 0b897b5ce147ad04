"""A ROS graph of one's own, on loopback, whose processes do not outlive their parent."""

import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from so101_governor.core.errors import GovernorError
from so101_governor.ros.transport import localhost_environment

# Above 101, a domain's ports are among those that Linux hands out to anyone.
DOMAINS = range(30, 102)
EXIT_TIME = 8.0  # s; a governor may first finish a flight record
_PR_SET_PDEATHSIG = 1


class Sandbox:
    """Starts this package's verbs in a free domain, never the user's own. A context manager."""

    def __init__(self) -> None:
        self._claim, self.domain = _claim_domain()
        self._home = tempfile.TemporaryDirectory(prefix="so101_governor_")
        self.home = Path(self._home.name)  # the processes' ROS home
        self.environment = {  # which confines a process to the sandbox
            "ROS_DOMAIN_ID": str(self.domain),
            **localhost_environment(),
            "ROS_HOME": str(self.home),
            "ROS_LOG_DIR": str(self.home / "log"),
        }
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        running = [process for process in self._processes if process.poll() is None]
        for process in running:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        for process in running:
            try:
                process.wait(EXIT_TIME)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._claim.close()
        self._home.cleanup()

    def start(
        self, arguments: Sequence[str], output: IO[Any], module: str = "so101_governor"
    ) -> "subprocess.Popen[bytes]":
        """Start `python -m module arguments...`, with all that it prints going to `output`."""
        here = str(Path(__file__).parents[3])
        path = os.pathsep.join(filter(None, [here, os.environ.get("PYTHONPATH")]))
        prctl = getattr(ctypes.CDLL(None), "prctl", None)

        def attach() -> None:
            os.setpgrp()  # Ctrl-C is for the parent, which then ends its children in order
            if prctl:
                prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))

        process = subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, **self.environment, "PYTHONPATH": path},
            preexec_fn=attach,
        )
        self._processes.append(process)
        return process


def _claim_domain() -> tuple[socket.socket, int]:
    """Return a domain that nobody here uses, and a socket that keeps other sandboxes off it."""
    for domain in random.SystemRandom().sample(DOMAINS, len(DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        first_port = 7400 + 250 * domain
        claim = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", first_port + 249))
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", first_port + 10))  # the domain's first participant's
        except OSError:
            claim.close()
        else:
            return claim, domain
    raise GovernorError(f"no ROS domain from {DOMAINS[0]} to {DOMAINS[-1]} is free")
