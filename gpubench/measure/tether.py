"""Child processes that cannot outlive this one, however it dies."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

# Blocks until its input closes, which the kernel does when we die, then kills its own process group.
_WATCHER = ("/bin/sh", "-c", "trap '' HUP TERM INT; read _; kill -s KILL 0")


@contextmanager
def tethered(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Popen, in a process group that is killed, grandchildren included, when the block or we end."""
    with subprocess.Popen(
        _WATCHER, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
    ) as watcher:
        options.setdefault("stdin", subprocess.DEVNULL)
        with subprocess.Popen(command, process_group=watcher.pid, **options) as child:
            try:
                yield child
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(watcher.pid, signal.SIGKILL)
