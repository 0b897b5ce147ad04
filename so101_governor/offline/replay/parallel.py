"""Spreads the replay of a long recording over processes, while this one reads it.

Nothing carries over between episodes, so they are played side by side. One episode cannot be split.
"""

import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from multiprocessing import Pipe, get_context, parent_process
from multiprocessing.connection import wait
from threading import Thread
from typing import Any

from so101_governor.model.source import FileError
from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.recording import Message, Recording, episodes
from so101_governor.offline.replay.player import replay
from so101_governor.offline.replay.summary import Summary

WORKERS = min(os.cpu_count() or 1, 8)  # one reader keeps no more than that busy
WORTHWHILE = 2500  # frames, which take about as long as starting the workers does
LONGEST_EPISODE = 50_000  # messages; a longer one is played as it is read, to bound the memory
BATCH = 500  # of its messages, so that a pipe holds the next while one is played


def summarise(recording: Recording, relative: bool) -> Summary:
    """Return the same as showing each step of the replay to one `Summary`."""
    whole = Summary(recording)
    bare = recording._replace(messages=partial(iter, ()))  # its reader stays in this process
    try:
        with closing(_Workers(whole)) as workers:
            for episode in episodes(with_progress(recording.messages(), "replaying")):
                # Until a worker runs, reading ahead only keeps it waiting.
                most = LONGEST_EPISODE if workers.pipes else LONGEST_EPISODE // 2
                if len(head := list(islice(episode, most))) == most:
                    workers.start(1)
                elif whole.frames >= WORTHWHILE or workers.pipes:
                    workers.start(WORKERS)
                else:
                    whole.extend(_play(bare, head, relative))
                    continue
                workers.play(bare, head, episode, relative)
            workers.finish()
    except (EOFError, ConnectionError):
        cause = "a process that was replaying it has died; is the machine short of memory?"
        raise FileError(recording.path, cause) from None
    return whole


class _Workers:
    """Processes that each play one episode at a time. Their summaries extend `whole`, in order."""

    def __init__(self, whole: Summary) -> None:
        self.pipes: list[Any] = []  # one to each; their class differs between systems
        self._whole = whole
        self._parts: list[Any] = []  # each episode's summary, or the pipe by which that will come

    def start(self, count: int) -> None:
        """Have at least so many. A fork would lose the threads of the readers' libraries."""
        while len(self.pipes) < count:
            ours, theirs = Pipe()
            self.pipes.append(ours)
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, for its imports
            with theirs:
                get_context("spawn").Process(target=_work, args=(theirs,), daemon=True).start()
            signal.signal(signal.SIGINT, handler)

    def play(
        self, recording: Recording, head: list[Message], rest: Iterator[Message], relative: bool
    ) -> None:
        """Send an episode to the first worker that is free."""
        while not (free := [pipe for pipe in self.pipes if pipe not in self._parts]):
            self._collect()
        self._parts.append(pipe := free[0])
        pipe.send((recording, head, relative))
        while batch := list(islice(rest, BATCH)):
            pipe.send(batch)
        pipe.send([])

    def finish(self) -> None:
        """Wait for the episodes that are still being played."""
        while self._parts:
            self._collect()

    def close(self) -> None:
        """End the workers."""
        for pipe in self.pipes:
            pipe.close()

    def _collect(self) -> None:
        ready: list[Any] = wait([pipe for pipe in self.pipes if pipe in self._parts])
        self._parts = [part.recv() if part in ready else part for part in self._parts]
        while self._parts and isinstance(self._parts[0], Summary):
            self._whole.extend(self._parts.pop(0))


def _work(pipe: Any) -> None:
    """Play episodes until the reader closes the pipe. Ctrl-C is left to the reader."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            recording, head, relative = pipe.recv()
            rest = chain.from_iterable(iter(pipe.recv, []))
            pipe.send(_play(recording, chain(head, rest), relative))


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
    os._exit(1)


def _play(recording: Recording, messages: Iterable[Message], relative: bool) -> Summary:
    summary = Summary(recording)
    for step in replay(recording._replace(messages=partial(iter, messages)), relative):
        summary.add(step)
    return summary
