"""Replays the episodes of a long recording side by side. Nothing carries over between them."""

import os
import signal
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from threading import Thread

from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.recording import Message, Recording, episodes
from so101_governor.offline.replay.player import replay
from so101_governor.offline.replay.summary import Summary

WORKERS = min(os.cpu_count() or 1, 8)  # one reader keeps no more than that busy
WORTHWHILE = 2500  # frames, which take about as long as starting the workers does
LONGEST_EPISODE = 50_000  # messages; a longer one is played as it is read, to bound the memory


def summarise(recording: Recording, relative: bool) -> Summary:
    """Return the same as showing each step of the replay to one `Summary`."""
    whole, rest = Summary(recording), episodes(with_progress(recording.messages(), "replaying"))
    bare = recording._replace(messages=partial(iter, ()))  # its reader stays in this process
    for episode in rest:
        whole.extend(_play(bare, episode, relative))
        if whole.frames >= WORTHWHILE:
            break
    else:
        return whole
    pending: deque[Future[Summary]] = deque()
    with ProcessPoolExecutor(WORKERS, get_context("spawn"), _end_with_parent) as pool:
        for episode in rest:
            head = list(islice(episode, LONGEST_EPISODE))
            if fits := len(head) < LONGEST_EPISODE:
                pending.append(pool.submit(_play, bare, head, relative))
            while len(pending) > (2 * WORKERS if fits else 0):
                whole.extend(pending.popleft().result())
            if not fits:
                whole.extend(_play(bare, chain(head, episode), relative))
        for part in pending:
            whole.extend(part.result())
    return whole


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
