"""Each fault gives a message that names the place, and leaves the rest usable."""

import errno
import json
import os
import resource
from contextlib import contextmanager

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from gpubench.model.errors import CannotMeasure, InputError
from gpubench.model.results import Commit
from gpubench.store import Store
from tests.support.stores import COMMIT, MACHINE, add, failed, timed, times

BOTH = {"gemm/a": [1.0], "gemm/b": [2.0]}


def filled(folder):
    store = Store(folder)
    add(store, timed("gemm/a", 1.0), timed("gemm/b", 2.0))
    return store


@pytest.fixture
def store(tmp_path):
    return filled(tmp_path)


def only(store, pattern):
    (path,) = store.folder.glob(pattern)
    return path


@contextmanager
def file_size_limit(size_bytes):
    """Like a full disk, it lets a write go part of the way."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_cut_line_costs_only_itself(store):
    add(store, timed("gemm/a", 3.0, 4.0))
    journal = max(store.folder.glob("*/*.jsonl"))
    journal.write_bytes(journal.read_bytes()[:-20])
    assert times(store) == {"gemm/a": [1.0, 3.0], "gemm/b": [2.0]}
    (warning,) = store.warnings
    assert warning.startswith(f"{journal}:3: skipped a cut or damaged line")


def test_a_journal_with_windows_line_ends_is_whole(store):
    journal = only(store, "*/*.jsonl")
    journal.write_bytes(journal.read_bytes().replace(b"\n", b"\r\n"))
    only(store, "*/*-gpubench.json").unlink()
    assert (times(store), store.warnings) == (BOTH, [])


def test_a_journal_from_a_newer_version_is_named_and_left_as_it_is(store):
    newer = store.folder / MACHINE.name / "abababab-gpubench.newer.jsonl"
    newer.write_text(text := '{"gpubench_journal": 2}\n["anything"]\n')
    add(store, timed("gemm/c", 3.0))
    assert times(store) == BOTH | {"gemm/c": [3.0]} and newer.read_text() == text
    (warning,) = store.warnings
    assert str(newer) in warning and "upgrade gpubench" in warning


def test_keys_and_problems_that_a_later_release_adds_do_not_hide_the_times(store):
    journal = only(store, "*/*.jsonl")
    journal.write_text(
        journal.read_text().replace('"kind":"gemm"', '"kind":"conv"').replace('{"id"', '{"new":1,"id"')
    )
    assert (times(store), store.warnings) == (BOTH, [])


@pytest.mark.parametrize("pattern", ["*/*-gpubench.json", "*/machine.json", "benchmarks.json"])
@pytest.mark.parametrize("damage", ["", '{"commit_hash": "abab', "<<<<<<< HEAD\n", "[]"])
def test_a_damaged_asv_file_is_named_and_rebuilt(store, pattern, damage):
    path = only(store, pattern)
    sound = path.read_bytes()
    path.write_text(damage)
    assert (times(store), store.machines(), store.commits(MACHINE.name)) == (BOTH, [MACHINE], [COMMIT])
    store.rebuild()
    assert path.read_bytes() == sound
    (warning,) = store.warnings
    assert warning.startswith(f"{path}: skipped, since it is damaged")


def test_a_damaged_file_with_no_journal_is_kept_aside(store):
    only(store, "*/*.jsonl").unlink()
    only(store, "*/*-gpubench.json").write_text("precious")
    add(store, timed("gemm/c", 3.0))
    assert times(store) == {"gemm/c": [3.0]} and only(store, "*/*.damaged").read_text() == "precious"


@settings(max_examples=60, phases=[Phase.generate])
@given(data=st.data(), junk=st.sampled_from([None, -1, "", "x", [], [[]], [None], {}, {"a": 1}, 1e308, True]))
def test_no_misplaced_value_in_any_file_raises(tmp_path_factory, data, junk):
    store = filled(tmp_path_factory.mktemp("results"))
    add(store, failed("gemm/c"))
    path = data.draw(st.sampled_from(sorted(store.folder.rglob("*.json*"))))
    lines = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    parent = documents = [json.loads(line) for line in lines]
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        assume(not (key == "machine" and isinstance(junk, str)))  # that is another machine, not damage
        if not (parent[key] and isinstance(parent[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        parent = parent[key]
    parent[key] = junk
    path.write_text("\n".join(map(json.dumps, documents)))
    if data.draw(st.booleans()):
        for other in store.folder.rglob("*-gpubench.json" if path.suffix == ".jsonl" else "*.jsonl"):
            other.unlink()
    store.commits(MACHINE.name), times(store), store.rebuild()
    add(store, timed("gemm/d", 4.0))
    assert times(store)["gemm/d"] == [4.0]


def test_results_are_not_filed_in_another_machines_folder(store):
    only(store, "*/machine.json").write_text('{"machine": "other", "version": 1}')
    with pytest.raises(InputError, match="is for the machine 'other'"):
        add(store, timed())


def test_a_full_disk_leaves_whole_lines_and_whole_files(store):
    with (
        pytest.raises(CannotMeasure, match=r"cannot write .*jsonl: .*free some space"),
        file_size_limit(1000),
    ):
        add(store, *(timed("gemm/c", 3.0) for _ in range(10)))
    stored = times(store)
    assert stored.pop("gemm/c") in ([3.0], [3.0] * 2) and stored == BOTH
    assert store.warnings == [] and not list(store.folder.rglob("*.partial"))


def test_a_read_only_folder_fails_before_measuring_and_can_still_be_read(store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "open", refuse)  # the tests may run as root, whom no mode stops
    with (
        pytest.raises(CannotMeasure, match=r"Read-only.*--results"),
        store.writer(MACHINE, Commit("cd" * 20, 0)),
    ):
        pytest.fail("the writer opened")
    store.rebuild()
    assert times(store) == BOTH


def test_what_a_killed_writer_leaves_is_no_damage(store):
    (store.folder / MACHINE.name / "abababab-gpubench.empty.jsonl").touch()
    (store.folder / MACHINE.name / ".machine.json.partial").write_text('{"cut')
    store.rebuild()
    assert (times(store), store.warnings) == (BOTH, [])
