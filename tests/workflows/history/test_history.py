import json
import math
from pathlib import Path

import pytest

from gpubench import load_history
from gpubench.model.errors import InputError
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Memory
from gpubench.model.results import Measurement
from tests.support.histories import ScriptedHistory, gpubench, timed

REAL = Path(__file__).parents[4] / "shared" / "data" / "asv"


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ScriptedHistory(tmp_path, 3)


def test_the_table_has_a_row_per_case_and_commit_in_order_with_rates(history):
    gemm, copy = Gemm(1000, 1000, 1000, dtype="f16"), Memory("copy", 10**9)
    history.store(
        lambda n: [timed("g/x", 1e-3, gemm, driver="580"), timed("m/x", 1e-3, copy)], numbers=[1, 0]
    )
    history.store(lambda n: [Measurement("g/x", gemm, "wrong", "differs")], numbers=[2])
    frame = load_history()
    gemms, copies = (frame[frame["case"] == case] for case in ("g/x", "m/x"))
    assert list(gemms["commit"]) == [commit.hash for commit in history.commits]
    assert list(gemms["status"]) == ["ok", "ok", "wrong"]
    assert math.isnan(gemms["value"].iloc[2])
    first = gemms.iloc[0]
    assert (first["tflops"], first["gb_per_s"], first["m"]) == pytest.approx((2, 6, 1000))
    assert (first["branch"], first["subject"], first["driver"]) == ("main", "Change 0", "580")
    assert list(copies[["gb_per_s", "copied_gb_per_s"]].iloc[0]) == pytest.approx([2000, 1000])


def test_no_results_give_an_empty_table_with_the_same_columns(history):
    empty = load_history()
    history.store(lambda n: [timed("k/a", 1.0)])
    assert (len(empty), list(empty)) == (0, list(load_history()))
    with pytest.raises(InputError, match="not a folder"):
        load_history("nowhere")


def test_asvs_failures_skips_and_zeros_are_told_apart(history):
    row = [[1.0, None, math.nan, 0], [["1", "2", "3", "4"]], "v"]
    history.store_asv(lambda n: {"s.time_x": row}, {}, numbers=[0])
    frame = load_history()
    assert list(frame["status"]) == ["ok", "crashed", "unsupported", "ok"]
    assert list(frame["case"]) == [f"s.time_x({n})" for n in "1234"]
    assert set(frame["unit"]) == {"seconds"}


def test_repeated_runs_give_the_median_of_the_latest_version(history):
    for run, (value, version) in enumerate([(100, "old"), (1, "new"), (9, "new"), (2, "new"), (None, "new")]):
        history.store_asv(lambda n, row=([value], [], version, run + 1): {"t": list(row)}, {}, numbers=[0])
        (path,) = history.results.glob(f"box/{history.commits[0].short}-py.json")
        path.rename(path.with_name(f"{9 - run}_{path.name}"))
    assert list(load_history()["value"]) == [2]


def test_imported_results_are_a_series_like_any_other(history):
    sample = Path(__file__).parents[3] / "examples/import_results/hipblaslt.log"
    assert gpubench("import", sample, "--machine", "lab", "--commit", "HEAD").exit_code == 0
    frame = load_history()
    assert len(frame)
    assert frame["tflops"].gt(0).all()
    assert gpubench("publish").exit_code == 0


def stored_values(folder):
    """Read with nothing of ours: the numbers under each machine, environment, commit and benchmark."""
    values = {}
    for path in folder.glob("*/*-*.json"):
        document = json.loads(path.read_text())
        for name, row in document["results"].items():
            result = row[0] if document["version"] == 2 else row["result"] if isinstance(row, dict) else row
            key = (document["params"]["machine"], document["env_name"], document["commit_hash"], name)
            numbers = result if isinstance(result, list) else [result]
            values.setdefault(key, []).append(
                sorted(n for n in numbers if n is not None and not math.isnan(n))
            )
    return values


@pytest.mark.skipif(not REAL.is_dir(), reason="needs other projects' asv results, which are not distributed")
@pytest.mark.parametrize("name", ["newton-gpu-v2", "rich-v2", "flowkit-v1"])
def test_real_asv_folders_are_read_whole_and_publish(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = REAL / name / "results"
    read = load_history(folder).groupby(["machine", "environment", "commit", "benchmark"])["value"].agg(list)
    stored = stored_values(folder)
    assert set(read.index) == set(stored)
    for key, values in read.items():
        if len(stored[key]) == 1:
            assert sorted(value for value in values if not math.isnan(value)) == stored[key][0]
    result = gpubench("publish", "--results", folder)
    assert result.exit_code == 0
    assert "skipped" not in result.stderr
