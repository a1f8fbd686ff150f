import os
import shutil

import pytest

from gpubench.model.errors import CannotMeasure
from gpubench.repo import Repo
from gpubench.repo.sources import Sources, SubmoduleNotFetched
from tests.support.repositories import commit, contents, git, repository, write

FILES = {"kernel.py": "one", "include/ü header.h": "header", ".gitignore": "*.o\n"}


@pytest.fixture
def root(tmp_path):
    root = repository(tmp_path / "größe and spaces")
    commit(root, files=FILES)
    return root


@pytest.fixture
def checkout(tmp_path):
    def written(root, commit_hash=None):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        Sources.of(Repo.find(root), commit_hash).write(tmp_path / "out")
        return tmp_path / "out"

    return written


@pytest.fixture
def library(root, tmp_path):
    """A submodule of `root`, whose origin is gone."""
    origin = repository(tmp_path / "origin")
    commit(origin, files={"tile.h": "old"})
    git(root, "submodule", "add", "-q", "--name", "tiles", origin, "third party/lib")
    commit(root, "Add the library")
    shutil.rmtree(origin)
    return root / "third party/lib"


def git_state(root):
    files = [path for path in (root / ".git").rglob("*") if path.is_file()]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_an_old_commit_is_written_whatever_the_working_tree_holds(root, checkout):
    old = git(root, "rev-parse", "HEAD")
    git(root, "tag", "-a", "-m", "Release", "v1")
    commit(root, files={"kernel.py": "two", "new.py": ""})
    out = checkout(root, old)
    assert contents(out) == FILES
    assert git(out, "describe", "--dirty") == "v1"


def test_the_users_repository_is_never_written_to(root, checkout):
    hook = root / ".git/hooks/post-index-change"
    write(root, {"kernel.py": "staged", str(hook): f"#!/bin/sh\necho >> '{root}/.git/hook ran'\n"})
    git(root, "add", "kernel.py")
    hook.chmod(0o755)
    git(root, "config", "core.splitIndex", "true")
    write(root, {"untracked.py": "new", ".gitignore": FILES[".gitignore"]})
    before = git_state(root)
    checkout(root)
    checkout(root, git(root, "rev-parse", "HEAD"))
    assert git_state(root) == before


def test_a_snapshot_has_edits_and_untracked_files_but_not_ignored_or_deleted_ones(root, checkout):
    write(root, {"kernel.py": "edited", "new/build.sh": "untracked", "a.o": "ignored"})
    (root / "new/build.sh").chmod(0o755)
    (root / "include/ü header.h").unlink()
    (root / "link.py").symlink_to("kernel.py")
    out = checkout(root)
    assert contents(out) == {
        ".gitignore": "*.o\n",
        "kernel.py": "edited",
        "link.py": "edited",
        "new/build.sh": "untracked",
    }
    assert os.access(out / "new/build.sh", os.X_OK) and (out / "link.py").is_symlink()


def test_files_and_folders_may_trade_places(root, checkout, tmp_path):
    (root / "kernel.py").unlink()
    write(root, {"kernel.py/inner.py": "inner"})
    (root / "include").rename(tmp_path / "moved")
    (root / "include").symlink_to(tmp_path / "moved")
    out = checkout(root)
    assert (out / "kernel.py/inner.py").read_text() == "inner" and (out / "include").is_symlink()
    assert contents(tmp_path / "moved") == {"ü header.h": "header"}


def test_the_key_follows_the_content(root):
    def key():
        return Sources.of(Repo.find(root), None).key

    keys = [key()]
    assert keys == [Sources.of(Repo.find(root), git(root, "rev-parse", "HEAD")).key]
    for text in ("two", "six", "two", "one"):
        write(root, {"kernel.py": text})
        keys.append(key())
    assert [keys.index(one) for one in keys] == [0, 1, 2, 1, 0]


def test_an_edit_during_the_copy_is_not_cached_under_the_old_key(root, tmp_path):
    write(root, {"kernel.py": "two"})
    sources = Sources.of(Repo.find(root), None)
    write(root, {"kernel.py": "three"})
    with pytest.raises(CannotMeasure, match="changed while"):
        sources.write(tmp_path / "out")


def test_a_repository_with_no_commit_has_a_snapshot(tmp_path, checkout):
    root = repository(tmp_path / "new")
    write(root, FILES)
    assert contents(checkout(root)) == FILES


def test_a_linked_worktree_has_its_own_head_and_edits(root, tmp_path, checkout):
    git(root, "worktree", "add", "-q", tmp_path / "linked")
    head = commit(tmp_path / "linked", files={"kernel.py": "linked"})
    write(tmp_path / "linked", {"new.py": "new"})
    out = checkout(tmp_path / "linked")
    assert contents(out) == FILES | {"kernel.py": "linked", "new.py": "new"}
    assert git(out, "log", "-1", "--format=%H") == head


def test_a_sparse_checkout_is_written_whole(root, checkout):
    git(root, "sparse-checkout", "set", "other")
    assert not (root / "include").exists()
    assert contents(checkout(root)) == FILES


def test_a_shallow_clone_can_be_checked_out(root, tmp_path, checkout):
    commit(root, "tip")
    git(tmp_path, "clone", "-q", "--depth=1", root.as_uri(), "clone")
    assert git(checkout(tmp_path / "clone"), "log", "--format=%s") == "tip"


def test_a_submodule_is_at_the_commit_that_was_pinned(root, library, checkout):
    old = git(root, "rev-parse", "HEAD")
    commit(library, files={"tile.h": "new"})
    new = commit(root)
    write(library, {"tile.h": "edited"})
    seen = [(checkout(root, one) / "third party/lib/tile.h").read_text() for one in (old, new, None)]
    assert seen == ["old", "new", "edited"]


def test_a_submodule_that_was_removed_is_still_there_for_old_commits(root, library, checkout):
    old = git(root, "rev-parse", "HEAD")
    git(root, "rm", "-qf", library)
    commit(root)
    assert contents(checkout(root, old))["third party/lib/tile.h"] == "old"


def test_a_submodule_that_was_never_initialized_is_named_and_left_empty(root, library, tmp_path):
    git(tmp_path, "clone", "-q", root, "clone")
    assert Sources.of(Repo.find(tmp_path / "clone"), None).left_empty() == [
        tmp_path / "clone/third party/lib"
    ]


def test_a_submodule_that_lacks_the_commit_says_what_to_fetch(root, library):
    git(root, "update-index", "--cacheinfo", f"160000,{'1' * 40},third party/lib")
    git(root, "commit", "-qm", "Pin a commit that was never fetched")
    with pytest.raises(SubmoduleNotFetched, match=f"git fetch origin {'1' * 40}"):
        Sources.of(Repo.find(root), git(root, "rev-parse", "HEAD"))
