"""Locks that every user of a host shares. The operating system frees them when their process dies."""

import fcntl
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gpubench.model.errors import CannotMeasure

# Not TMPDIR, which differs between users and between jobs.
_DEFAULT_FOLDER = "/tmp"
_HOLDER_BYTES = 200


@contextmanager
def exclusive(name: str, waiting: Callable[[str], None]) -> Iterator[None]:
    """Holds the lock alone. If it is taken, tells `waiting` who has it, then waits."""
    with _open(name) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            waiting(_holder(file))
            fcntl.flock(file, fcntl.LOCK_EX)
        _sign(file)
        yield


@contextmanager
def shared(name: str, *, alone: bool, overdue: Callable[[], None], patience_s: float) -> Iterator[None]:
    """Holds the lock with others, or alone. Calls `overdue` if that takes longer than `patience_s`."""
    with _open(name) as file:
        # One who waits to be alone keeps the turnstile shut, so that sharers cannot starve them.
        with _open(f"{name}-turnstile") as turnstile:
            _wait_for(turnstile, fcntl.LOCK_EX, overdue, patience_s)
            _wait_for(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, overdue, patience_s)
        yield


def _wait_for(file: BinaryIO, mode: int, overdue: Callable[[], None], patience_s: float) -> None:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        alarm = threading.Timer(patience_s, overdue)
        alarm.daemon = True
        alarm.start()
        try:
            fcntl.flock(file, mode)
        finally:
            alarm.cancel()


def _open(name: str) -> BinaryIO:
    folder = Path(os.environ.get("GPUBENCH_LOCK_DIR") or _DEFAULT_FOLDER)
    path = folder / f"gpubench-{re.sub(r'[^A-Za-z0-9-]', '_', name)}.lock"
    try:
        if not path.exists():
            _create(path)
        # Linux refuses O_CREAT on another user's file in /tmp, even where anyone may write to it.
        return os.fdopen(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "r+b", buffering=0)
    except OSError as error:
        raise CannotMeasure(
            f"cannot open the lock {path}: {error.strerror}. "
            "Set GPUBENCH_LOCK_DIR to a folder that every user of this host can write to"
        ) from error


def _create(path: Path) -> None:
    """The file appears with its mode already set, so no other user finds it closed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        os.fchmod(draft.fileno(), 0o666)
        os.link(draft.name, path)


def _sign(file: BinaryIO) -> None:
    user = os.environ.get("USER") or f"user {os.getuid()}"
    command = " ".join([Path(sys.argv[0]).name.replace("__main__.py", "gpubench"), *sys.argv[1:2]])
    signature = f"{user} (`{command}`, process {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M')})"
    # The name is a courtesy: a full /tmp must not stop the measuring.
    with suppress(OSError):
        os.pwrite(file.fileno(), os.fsencode(signature).ljust(_HOLDER_BYTES), 0)


def _holder(file: BinaryIO) -> str:
    signature = os.pread(file.fileno(), _HOLDER_BYTES, 0).decode(errors="replace")
    return "".join(filter(str.isprintable, signature)).strip() or "another gpubench"
