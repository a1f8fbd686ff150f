"""Scratch git repositories."""

import subprocess
from pathlib import Path

_SETTINGS = ("user.name=gpubench", "user.email=gpubench@example.invalid", "protocol.file.allow=always")


def git(folder, *arguments, input=None):
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = ["git", *settings, *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, input=input, encoding="utf-8").strip()


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    return folder


def write(folder, files):
    """Text by relative path. None deletes the file."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)


def commit(folder, message="Change", files=None):
    write(folder, files or {})
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def contents(folder):
    """Text by relative path, leaving out git's own files."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (folder / path).read_text() for path in paths if ".git" not in path.parts}
