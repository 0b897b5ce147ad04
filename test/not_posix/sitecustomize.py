"""On the `PYTHONPATH`, takes from each Python process what Windows does not have."""

import errno
import fcntl
import os
import select
import signal
import subprocess  # noqa: F401 - it chooses its ways as it is imported
import sys

MISSING = {
    os: "O_ACCMODE O_NONBLOCK O_DIRECTORY O_NOFOLLOW nice getuid getpgid setsid killpg mkfifo"
    " fdatasync fchown sched_setscheduler sched_getaffinity SCHED_BATCH",
    select: "poll epoll POLLHUP",
    signal: "SIGPIPE SIGUSR1 SIGUSR2 SIGHUP SIGQUIT SIGALRM alarm setitimer pthread_sigmask",
}


def fsync(descriptor, sync=os.fsync, control=fcntl.fcntl, get=fcntl.F_GETFL):
    if not control(descriptor, get) & (os.O_WRONLY | os.O_RDWR):
        raise OSError(errno.EBADF, "Bad file descriptor")
    sync(descriptor)


os.fsync = fsync
for module, names in MISSING.items():
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(["fcntl", "termios", "tty"]))
