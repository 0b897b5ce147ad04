"""For the few places where LeRobot offers a plug-in no way in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give an object or a module another attribute for a while."""
    own = {key: before for key, before in vars(owner).items() if key == name}
    setattr(owner, name, value)
    try:
        yield
    finally:
        delattr(owner, name)
        vars(owner).update(own)


def running_command() -> str:
    """Return "record" within `lerobot-record`, and so on; "" in any other program."""
    program = Path(sys.argv[0]).stem.replace("_", "-")
    return program.removeprefix("lerobot-") if program.startswith("lerobot-") else ""
