"""Stores flight records within their disk space, deleting the least valuable to make room."""

import errno
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from so101_governor.records.audit import iso_time
from so101_governor.records.bag import Bag
from so101_governor.records.recorder import Rank

# A number orders the records, because a robot without a battery clock boots into the past.
RECORD = re.compile(r"(\d{6,})-\d{8}T\d{6}Z-[a-z_-]+")
METADATA = "metadata.yaml"
# In the metadata of every record of ours. No other folder is counted or deleted.
RANK = re.compile(rb"^ +so101_governor\.rank: (idle|rejection|incident)\r?$", re.MULTILINE)
# A record is written here and then moved, so that one in plain sight is always whole.
UNFINISHED = ".so101_governor-unfinished"
# The share of the space that other records leave to idle ones, which cannot push them out.
IDLE_SHARE = 0.1


class _Record(NamedTuple):
    path: Path
    rank: Rank
    size: int


def store(folder: Path, bag: Bag, max_bytes: int) -> Path | None:
    """Make room for `bag` and return where it is written, unless it would push out a better."""
    flight, size = bag.flight, bag.size
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
    numbered = sorted((int(m[1]), m[0]) for m in map(RECORD.fullmatch, os.listdir(folder)) if m)
    records = [record for _, name in numbered if (record := _inspect(folder / name))]
    evicted = _choose_evictions(records, flight.rank, size, max_bytes)
    if evicted is None:
        return None
    if shutil.disk_usage(folder).free + sum(record.size for record in evicted) < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    for record in evicted:
        shutil.rmtree(record.path)

    number = numbered[-1][0] + 1 if numbered else 1
    moment = re.sub(r"[-:]|\.\d+", "", iso_time(flight.note.wall))
    name = f"{number:06}-{moment}-{flight.trigger.replace('.', '-')}"
    draft = folder / UNFINISHED / name
    try:
        bag.write(draft)
        for path in _files(draft):
            with path.open("r+b") as file:
                os.fsync(file.fileno())  # the power switch often follows a stop
        return draft.rename(folder / name)
    finally:
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)


def _choose_evictions(
    records: list[_Record], rank: Rank, size: int, max_bytes: int
) -> list[_Record] | None:
    """Return the records, given oldest first, that must go; None if the new one must."""
    kept = {each: [record for record in records if record.rank == each] for each in Rank}

    def used(*ranks: Rank) -> int:
        return sum(record.size for each in ranks for record in kept[each]) + size * (rank in ranks)

    evicted = []
    real = (Rank.REJECTION, Rank.INCIDENT)
    # A rejection leaves the latest incident alone, even if that takes most of the space.
    spared = {Rank.REJECTION: 0, Rank.INCIDENT: int(rank == Rank.REJECTION)}
    while rank != Rank.IDLE and used(*real) > max_bytes * (1 - IDLE_SHARE):
        if not (over := [each for each in real if len(kept[each]) > spared[each]]):
            break
        evicted.append(kept[max(over, key=used)].pop(0))  # the kind that takes more space
    while used(*Rank) > max_bytes and kept[Rank.IDLE]:
        evicted.append(kept[Rank.IDLE].pop(0))
    return evicted if used(*Rank) <= max_bytes else None


def _files(record: Path) -> list[Path]:
    return [record / f"{record.name}.mcap", record / METADATA]


def _inspect(path: Path) -> _Record | None:
    """Return a record that is as we wrote it. One that someone has added a file to is theirs."""
    try:
        if path.is_symlink() or set(path.iterdir()) != set(_files(path)):
            return None
        match = RANK.search((path / METADATA).read_bytes())
        size = sum(file.stat().st_size for file in _files(path))
    except OSError:
        return None
    return _Record(path, Rank[match[1].decode().upper()], size) if match else None
