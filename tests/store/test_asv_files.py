import json
import math
from pathlib import Path

import pytest
from asv.results import iter_results

from gpubench.store import Store, commit_files
from tests.support.stores import COMMIT, MACHINE, add, failed, timed, times

SHARED = Path(__file__).parents[3] / "shared/data/asv"
COMMON = {"commit_hash": COMMIT.hash, "date": 5000, "env_name": "py3", "params": {"machine": MACHINE.name}}
PARAMS = [["1", "2"], ["'a'", "'b'"]]
VALUES = [1.0, None, math.nan, 0.0]
FORMAT_1 = {
    "version": 1,
    "results": {"time_x": {"result": VALUES, "params": PARAMS}, "time_y": 2.0, "rate": 9},
}
FORMAT_2 = {
    "version": 2,
    "result_columns": ["result", "params", "version", "samples"],
    "results": {"time_x": [VALUES, PARAMS], "time_y": [[2.0], [], "v", [[1.0, 2.0, 4.0]]], "rate": [[9], []]},
}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def asv_folder(store, document, name="abababab-py3.json"):
    units = {"time_x": "seconds", "time_y": "seconds", "rate": "GB/s"}
    files = {
        "benchmarks.json": {"version": 2, **{name: {"unit": unit} for name, unit in units.items()}},
        "renamed (1)/machine.json": {"machine": MACHINE.name, "version": 1},
        f"renamed (1)/{name}": COMMON | document,
    }
    for path, content in files.items():
        (store.folder / path).parent.mkdir(exist_ok=True)
        (store.folder / path).write_text(json.dumps(content))


def test_stock_asv_reads_times_failures_and_skips(store):
    add(
        store, timed("gemm/a", 1.0, 2.0, 6.0), failed("gemm/b"), failed("gemm/c", "absent"), timed("a-b<c>/d")
    )
    (results,) = iter_results(str(store.folder))
    listed = store.benchmarks()
    assert results.get_result_keys(listed) == {"gemm.track_time", "a_b_c_.track_time"}
    time_s, wrong, absent = results.get_result_value("gemm.track_time", listed["gemm.track_time"]["params"])
    assert (time_s, wrong, math.isnan(absent)) == (2.0, None, True)
    (stats,) = results.get_result_stats("gemm.track_time", [["'gemm/a'"]])
    assert (stats["q_25"], stats["q_75"], stats["repeat"], stats["number"]) == (1.0, 6.0, 9, 10)


def test_a_history_is_read_without_opening_journals(store, monkeypatch):
    add(store, timed("gemm/a", 1.0, 3.0), failed("gemm/b"))
    monkeypatch.delattr(commit_files, "read_journal")
    (file,) = store.asv_files(MACHINE.name)
    assert file.rows["gemm.track_time"].column("samples") == [[1.0, 3.0], None]
    assert file.details["gemm/b"]["reason"] == "3 elements differ"


def test_results_whose_journals_are_gone_survive_new_ones(store):
    add(store, timed("gemm/a", 1.0, 2.0), failed("gemm/b"))
    next(store.folder.glob("*/*.jsonl")).unlink()
    add(store, timed("gemm/c", 3.0))
    assert times(store) == {"gemm/a": [1.0, 2.0], "gemm/b": "wrong", "gemm/c": [3.0]}


@pytest.mark.parametrize("document", [FORMAT_1, FORMAT_2])
@pytest.mark.parametrize("name", ["abababab-py3.json", "1781227417_abababab-py3.json", "odd.json"])
def test_a_folder_that_only_asv_wrote_gives_times_and_never_rates(store, document, name):
    asv_folder(store, document, name)
    assert times(store) == {
        "time_x(1, 'a')": [1.0],
        "time_x(1, 'b')": "crashed",
        "time_x(2, 'a')": "unsupported",
        "time_x(2, 'b')": "implausible",
        "time_y": [2.0],
    }
    assert [commit.date for commit in store.commits(MACHINE.name)] == [5.0]


def test_our_results_join_an_asv_history_without_displacing_it(store):
    asv_folder(store, FORMAT_2)
    add(store, timed("gemm/a", 3.0))
    assert store.benchmarks().keys() == {"time_x", "time_y", "rate", "gemm.track_time"}
    assert times(store).items() >= {"time_y": [2.0], "gemm/a": [3.0]}.items()


@pytest.mark.skipif(not SHARED.exists(), reason="needs other projects' asv histories in ../shared")
@pytest.mark.parametrize(
    ("name", "files", "commits"),
    [("flowkit-v1", 102, 102), ("newton-gpu-v2", 437, 243), ("rich-v2", 176, 164)],
)
def test_real_asv_histories_are_read_whole(name, files, commits):
    store = Store(SHARED / name / "results")
    read = [file for machine in store.machines() for file in store.asv_files(machine.name)]
    assert (len(read), len({file.commit.hash for file in read}), store.warnings) == (files, commits, [])
