"""Spreads the replay of a long recording over processes, while this one reads it.

Nothing carries over between episodes, so they are played side by side. One episode cannot be split.
"""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from multiprocessing import Pipe, get_context, parent_process
from multiprocessing.connection import Connection
from threading import Thread

from so101_governor.model.source import FileError
from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.recording import Message, Recording, episodes
from so101_governor.offline.replay.player import replay
from so101_governor.offline.replay.summary import Summary

WORKERS = min(os.cpu_count() or 1, 8)  # one reader keeps no more than that busy
WORTHWHILE = 2500  # frames, which take about as long as starting the workers does
LONGEST_EPISODE = 20_000  # messages; a longer one is played as it is read, to bound the memory
BATCH = 500  # of its messages, so that a pipe holds the next while one is played
SPAWN = get_context("spawn")  # the readers' libraries have threads, which a fork would lose


def summarise(recording: Recording, relative: bool) -> Summary:
    """Return the same as showing each step of the replay to one `Summary`."""
    try:
        return _spread(recording, relative)
    except (BrokenExecutor, EOFError, ConnectionError):
        cause = "a process that was replaying it has died; is the machine short of memory?"
        raise FileError(recording.path, cause) from None


def _spread(recording: Recording, relative: bool) -> Summary:
    whole, rest = Summary(recording), episodes(with_progress(recording.messages(), "replaying"))
    bare = recording._replace(messages=partial(iter, ()))  # its reader stays in this process
    for episode in rest:
        whole.extend(_play_as_read(bare, episode, relative))
        if whole.frames >= WORTHWHILE:
            break
    else:
        return whole
    pending: deque[Future[Summary]] = deque()
    with ProcessPoolExecutor(WORKERS, SPAWN, _end_with_parent) as pool:
        for episode in rest:
            head = list(islice(episode, LONGEST_EPISODE))
            if fits := len(head) < LONGEST_EPISODE:
                pending.append(pool.submit(_play, bare, head, relative))
            while len(pending) > (2 * WORKERS if fits else 0):
                whole.extend(pending.popleft().result())
            if not fits:
                whole.extend(_play_as_read(bare, chain(head, episode), relative))
        for part in pending:
            whole.extend(part.result())
    return whole


def _play_as_read(recording: Recording, episode: Iterator[Message], relative: bool) -> Summary:
    """Play a short episode here, and stream a long one to a worker of its own."""
    if len(head := list(islice(episode, LONGEST_EPISODE))) < LONGEST_EPISODE:
        return _play(recording, head, relative)
    messages, (ours, theirs) = chain(head, episode), Pipe()
    with theirs:
        SPAWN.Process(target=_play_from, args=(theirs, relative), daemon=True).start()
    with ours:
        ours.send(recording)
        while batch := list(islice(messages, BATCH)):
            ours.send(batch)
        ours.send([])
        summary: Summary = ours.recv()
    return summary


def _play_from(pipe: Connection, relative: bool) -> None:
    _end_with_parent()
    with suppress(EOFError, OSError):  # the reader has given up, and says why
        pipe.send(_play(pipe.recv(), chain.from_iterable(iter(pipe.recv, [])), relative))


def _play(recording: Recording, messages: Iterable[Message], relative: bool) -> Summary:
    summary = Summary(recording)
    for step in replay(recording._replace(messages=partial(iter, messages)), relative):
        summary.add(step)
    return summary


def _end_with_parent() -> None:
    """Leave Ctrl-C to the process that has started this one, and do not outlive it."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()
