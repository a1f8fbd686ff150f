"""How a working tree differs from its HEAD."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from gpubench.repo.git import fields, git


def changed_paths(root: Path, ignored: tuple[Path, ...]) -> list[str]:
    """Edited, deleted and untracked files. A changed submodule or nested repository is one path."""
    left_out = [path.relative_to(root) for path in ignored if root in path.parents]
    left_out += [marker.parent.relative_to(root) for marker in root.glob("*/pyvenv.cfg")]
    status = git(
        root,
        *("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"),
        *("--", ".", ":(exclude,glob)**/__pycache__/**"),
        *(f":(exclude,literal){path}" for path in left_out),
    )
    return sorted({entry[3:].removesuffix("/") for entry in fields(status)})


def fingerprint(root: Path, paths: Iterable[str]) -> str:
    """Changes with the name, content, or executable bit of any of the files."""
    digest = hashlib.sha256()
    for name in paths:
        digest.update(repr((name, _content(root / name))).encode())
    return digest.hexdigest()


def _content(path: Path) -> object:
    if path.is_symlink():
        return path.readlink()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest(), os.access(path, os.X_OK)
