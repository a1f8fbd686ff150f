"""Folders for checkouts: shared between processes, safe after a kill, and bounded in number."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

KEPT = 16  # beside those in use; enough for a bisection of 16,000 commits


@dataclass(frozen=True)
class Slot:
    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def log(self) -> Path:
        return self.folder / "build.log"

    @property
    def is_ready(self) -> bool:
        return (self.folder / "ready").exists()

    def mark_ready(self) -> None:
        (self.folder / "ready").touch()

    def clear(self) -> None:
        """The mark goes first, so that a kill cannot leave half a tree that looks whole."""
        (self.folder / "ready").unlink(missing_ok=True)
        self.log.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.tree)

    @contextmanager
    def preparing(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Waits for any other process that is filling this slot."""
        with (self.folder / "prepare.lock").open("a+b") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if self.log.exists() and not self.is_ready:
                    waiting()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield


@contextmanager
def use_slot(key: str) -> Iterator[Slot]:
    """The slot for a key, which no process will remove during the block."""
    slot = Slot(user_cache_path("gpubench").resolve() / "checkouts" / key)
    while not (lock := _lock(slot, fcntl.LOCK_SH)):
        pass  # it was evicted while we waited
    with lock:
        os.utime(slot.folder)
        _evict(slot.folder.parent)
        yield slot


def _lock(slot: Slot, mode: int) -> BinaryIO | None:
    path = slot.folder / "use.lock"
    slot.folder.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):  # exist_ok would look again, when the folder may be gone
        slot.folder.mkdir()
    with suppress(FileNotFoundError):
        lock = path.open("a+b")
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(lock, mode)
            if os.path.samestat(os.fstat(lock.fileno()), path.stat()):
                return lock
        lock.close()
    return None


def _evict(cache: Path) -> None:
    last_used = {}
    for folder in cache.iterdir():
        with suppress(FileNotFoundError):
            last_used[folder] = folder.stat().st_mtime_ns
    for folder in sorted(last_used, key=last_used.__getitem__)[:-KEPT]:
        # What cannot be removed now is tried again next time.
        with suppress(OSError):
            if lock := _lock(Slot(folder), fcntl.LOCK_EX | fcntl.LOCK_NB):
                with lock:
                    Slot(folder).clear()
                    (folder / "prepare.lock").unlink(missing_ok=True)
                    (folder / "use.lock").unlink()
                folder.rmdir()
