"""The files of a commit or of the working tree, written elsewhere without touching the user's repository."""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gpubench.model.errors import CannotMeasure, GpubenchError
from gpubench.repo.git import ask_git, fields, git
from gpubench.repo.repository import Repo
from gpubench.repo.working_tree import changed_paths, fingerprint

# Each of these would leave files out, or write beside the user's index.
_PLAIN_INDEX = [
    word
    for setting in ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")
    for word in ("-c", f"{setting}=false")
] + ["-c", "core.hooksPath=/dev/null"]
_SUBMODULE_MODE = "160000"


class SubmoduleNotFetched(GpubenchError):
    """A submodule is in use, but lacks the commit that is asked for."""


@dataclass
class Sources:
    """One repository's part of a checkout, and the parts inside it."""

    git_dir: Path
    root: Path  # of its working tree, which a submodule may have lost
    commit: str | None
    changed: list[str] = field(default_factory=list)  # files to take from the working tree
    changes: str = ""  # their fingerprint
    inner: dict[str, "Sources"] = field(default_factory=dict)
    uninitialized: list[Path] = field(default_factory=list)  # submodules left empty, as git leaves them

    @classmethod
    def of(cls, repo: Repo, commit_hash: str | None) -> "Sources":
        """None is the working tree, with files that are untracked but not ignored."""
        if commit_hash is None:
            return _working_tree(repo)
        return _committed(_git_dir(repo.root), repo.root, commit_hash)

    @property
    def key(self) -> str:
        """Equal for equal files."""
        inner = sorted((path, part.key) for path, part in self.inner.items())
        return hashlib.sha256(repr((self.git_dir, self.commit, self.changes, inner)).encode()).hexdigest()

    def left_empty(self) -> list[Path]:
        return self.uninitialized + [path for part in self.inner.values() for path in part.left_empty()]

    def write(self, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        self._write_repository(target)
        if self.commit:
            # Run in the user's repository, so that its filters and promisor remotes apply.
            place = (f"--git-dir={self.git_dir}", f"--work-tree={target}", *_PLAIN_INDEX)
            git(target, *place, "read-tree", "--reset", "-u", self.commit, index=target / ".git/index")
        self._copy_changes(target)
        for path, part in self.inner.items():
            part.write(target / path)

    def _write_repository(self, target: Path) -> None:
        """Borrows the user's objects and tags, since builds often ask git for their version."""
        hashing = _git(self.git_dir, "rev-parse", "--show-object-format")
        git(target, "init", "--quiet", "--template=", f"--object-format={hashing}")
        common, own = _common_dir(self.git_dir), target / ".git"
        (own / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        if (common / "shallow").exists():
            shutil.copyfile(common / "shallow", own / "shallow")
        if tags := _git(self.git_dir, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"):
            (own / "packed-refs").write_text(f"{tags}\n", errors="surrogateescape")
        if self.commit:
            git(target, "-c", "core.hooksPath=/dev/null", "update-ref", "--no-deref", "HEAD", self.commit)

    def _copy_changes(self, target: Path) -> None:
        for name in self.changed:  # sorted, so a link goes before any path through it is followed
            _remove(target / name)
        for name in self.changed:
            source = self.root / name
            if (source.is_symlink() or source.is_file()) and not _is_behind_link(self.root, name):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target / name, follow_symlinks=False)
        if self.changed and fingerprint(self.root, self.changed) != self.changes:
            raise CannotMeasure(f"{self.root}: files changed while they were being copied; try again")


def _working_tree(repo: Repo) -> Sources:
    changed = changed_paths(repo.root, repo.ignored)
    nested = [path for path in changed if _is_repository(repo.root / path)]
    git_dir, head = _git_dir(repo.root), repo.head
    sources = (
        _committed(git_dir, repo.root, head.hash, changed) if head else Sources(git_dir, repo.root, None)
    )
    sources.inner |= {path: _working_tree(Repo(repo.root / path, repo.ignored)) for path in nested}
    sources.changed = [path for path in changed if path not in nested]
    if sources.changed:
        sources.changes = fingerprint(repo.root, sources.changed)
    return sources


def _committed(git_dir: Path, root: Path, commit: str, changed: list[str] | None = None) -> Sources:
    sources = Sources(git_dir, root, commit)
    for name, path, pinned in _submodules(git_dir, commit):
        if changed and path in changed:
            continue
        homes = [_git_dir(root / path)] if _is_repository(root / path) else []
        homes += [base / "modules" / name for base in (git_dir, _common_dir(git_dir))]
        homes = [home for home in homes if (home / "HEAD").exists()]
        if home := next((home for home in homes if _has_commit(home, pinned)), None):
            sources.inner[path] = _committed(home, root / path, pinned)
        elif homes:
            raise SubmoduleNotFetched(
                f"the submodule {root / path} lacks commit {pinned}; "
                f"run `git fetch origin {pinned}` in it, and measure again"
            )
        else:
            sources.uninitialized.append(root / path)
    return sources


def _submodules(git_dir: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    """The name, path and pinned commit of each."""
    pattern = r"^submodule\..*\.path$"
    listed = ask_git(
        *_inside(git_dir), "config", "-z", f"--blob={commit}:.gitmodules", "--get-regexp", pattern
    )
    for entry in fields(listed or ""):
        key, _, path = entry.partition("\n")
        found = _git(git_dir, "--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", path).split()
        if found and found[0] == _SUBMODULE_MODE:
            yield key.removeprefix("submodule.").removesuffix(".path"), path, found[2]


def _inside(git_dir: Path) -> tuple[Path, str, str]:
    # A removed submodule's settings still name its working tree, and git would fail to enter it.
    return git_dir, "--git-dir=.", "--work-tree=."


def _git(git_dir: Path, *arguments: str) -> str:
    return git(*_inside(git_dir), *arguments)


def _git_dir(root: Path) -> Path:
    return Path(git(root, "rev-parse", "--absolute-git-dir"))


def _common_dir(git_dir: Path) -> Path:
    """Where a linked worktree keeps its objects."""
    return (git_dir / _git(git_dir, "rev-parse", "--git-common-dir")).resolve()


def _has_commit(git_dir: Path, commit: str) -> bool:
    return ask_git(*_inside(git_dir), "cat-file", "-e", commit) is not None


def _is_repository(path: Path) -> bool:
    return not path.is_symlink() and (path / ".git").exists()


def _is_behind_link(root: Path, name: str) -> bool:
    """A deleted file can still be reached, when a link took its folder's place."""
    return any((root / parent).is_symlink() for parent in Path(name).parents[:-1])


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif path.is_symlink() or path.exists():
        path.unlink()
