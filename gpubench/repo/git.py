"""Running git."""

import os
import subprocess
from pathlib import Path

from gpubench.model.errors import GpubenchError

# git sets these for its hooks. Inherited, they would aim a command in a checkout at the user's index.
_LOCATION_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}


class GitError(GpubenchError):
    """git failed. The message holds its own words."""


def environment() -> dict[str, str]:
    """Ours, less whatever would override git's search for a repository."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}


def git(folder: Path, *arguments: str | Path, index: Path | None = None) -> str:
    """Standard output, less its last line end. Without optional locks, reading never rewrites an index."""
    command = ["git", "-C", folder, "--no-optional-locks", *arguments]
    variables = environment() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise GpubenchError("git was not found on PATH; install it") from None
    if done.returncode:
        raise GitError(f"{folder}: git failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask_git(folder: Path, *arguments: str | Path) -> str | None:
    """For a question that git answers with no by failing."""
    try:
        return git(folder, *arguments)
    except GitError:
        return None


def fields(output: str) -> list[str]:
    """The items of `-z` output."""
    return output.split("\0")[:-1]
