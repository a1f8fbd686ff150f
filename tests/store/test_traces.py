import json
import random
import shutil
from dataclasses import replace

import pytest

from gpubench.model.trace import Binary, Operation, Trace
from gpubench.store import Store
from tests.support import histories, stores
from tests.support.stores import COMMIT, MACHINE

SMALL, LARGE = Binary("sm_90", "k", b"small"), Binary("sm_90", "k", random.Random(0).randbytes(1 << 16))
TRACE = Trace(
    (Operation("k", code="a" * 16, grid=(2, 1, 1)), Operation("k", code="b" * 16)),
    binaries={"a" * 16: SMALL, "b" * 16: LARGE},
)


def traced(measurement, trace=TRACE):
    rounds = (replace(one, trace=trace, notes={"trace": trace.digest}) for one in measurement.rounds)
    return replace(measurement, rounds=tuple(rounds))


def stored_traces(folder, case="gemm/a"):
    return Store(folder).measurements(MACHINE.name, COMMIT.hash)[case].traces


def test_a_trace_is_stored_once_with_its_small_code_and_survives_a_merge(tmp_path, monkeypatch):
    partial = Trace((), ("it waits",))
    stores.add(
        Store(tmp_path / "a"), traced(stores.timed("gemm/a", 1.0, 2.0)), traced(stores.timed("gemm/b"))
    )
    stores.add(Store(tmp_path / "b"), traced(stores.timed()), traced(stores.timed("gemm/c"), partial))
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)

    assert len(list((tmp_path / "a" / MACHINE.name / "traces").iterdir())) == 3
    assert stored_traces(tmp_path / "a") == [TRACE] * 3
    assert stored_traces(tmp_path / "a", "gemm/c") == [partial]
    assert dict(stored_traces(tmp_path / "a")[0].binaries) == TRACE.binaries
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another host"))
    assert dict(stored_traces(tmp_path / "a")[0].binaries) == {"a" * 16: SMALL}


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:40], lambda text: text.replace(b"[2,1,1]", b"[3,1,1]"), lambda _: b"[" * 9999],
)
def test_a_damaged_trace_is_none_until_it_is_measured_again(tmp_path, damage):
    stores.add(Store(tmp_path), traced(stores.timed()))
    (path,) = tmp_path.glob("*/traces/*.trace")
    path.write_bytes(damage(path.read_bytes()))

    assert stored_traces(tmp_path) == [None]
    stores.add(Store(tmp_path), traced(stores.timed()))
    assert stored_traces(tmp_path) == [TRACE] * 2


@pytest.mark.parametrize("note", ["../traces/" + TRACE.digest, 7, None, ["a"]])
def test_a_note_that_is_no_digest_names_no_trace(tmp_path, note):
    stores.add(Store(tmp_path), traced(stores.timed()))

    assert Store(tmp_path).trace({"trace": note}) is None


@pytest.mark.parametrize(
    ("gaps", "registers", "cause", "same"),
    [
        ((), 96, "`k`: registers 64 → 96", False),
        ((), 64, "same device code", True),
        (("x",), 64, "but x", None),
        (("x",), 96, "`k`: registers 64 → 96", False),
    ],
)
def test_a_finding_names_its_cause_from_the_stored_traces(
    tmp_path, monkeypatch, gaps, registers, cause, same
):
    history = histories.ScriptedHistory(tmp_path, 12)
    before, after = (Trace((Operation("k", registers=count),), gaps) for count in (64, registers))
    history.store(
        lambda n: [traced(histories.timed("k/a", 1 + (n >= 6), code_hash="a"), after if n >= 6 else before)]
    )
    monkeypatch.chdir(tmp_path)

    assert cause in histories.gpubench("regressions").stdout
    assert f'"same_launches": {json.dumps(same)}' in histories.gpubench("regressions", "--json").stdout
