"""Kernels that pass the first checks, and then cheat while they are timed."""

from dataclasses import replace

import pytest

from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.datasheets import Datasheet
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Custom

KERNEL = """
import itertools, zlib
import fake_device
import numpy as np

def kernel(context):
    how, counter, answers = context.params["HOW"], itertools.count(1), {}

    def launch(o):
        a, b, d, count = o.a.numpy(), o.b.numpy(), o.d.numpy(), next(counter)
        key = {"by value": a.tobytes(), "by address": o.a.address, "last": 0}.get(how)
        fake_device.spend(1e-6)
        if how == "stops" and count > 12:
            return
        if how == "skips what is written" and not np.isnan(d).any():
            return
        if key in answers and (how == "by value" or count > 6):
            d[...] = answers[key]
            return
        fake_device.spend(9e-6)
        depth = 8 if how == "does less" and count > 6 else 16
        d[...] = a[:, :depth] @ b[:depth] + context.problem.beta * (d if context.problem.beta else 0)
        if key is not None:
            answers[key] = d.copy()
        if how == "rounds otherwise" and count > 3:
            d *= np.float32(1 + count % 3 * 2**-23)
        if how == "slips" and count % 50 == 0:
            d[3, 5] += 1
        if how == "wrong in one set":
            answers[o.d.address] = None
            d += len(answers) > 20 and list(answers).index(o.d.address) == 20
        if how == "overwrites" or (how == "overwrites later" and count > 12):
            b[15, 15] = 0
        if how == "tells":
            with open("seen", "a") as seen:
                print(o.a.address, zlib.crc32(a.tobytes()), file=seen)

    return launch
"""
PROBLEM = Gemm(16, 16, 16)
METHODS = {
    "sets used again": Method(launches=40, rotation=4),
    "each set once": Method(launches=8, rotation=8, samples=13),
    "one set": Method(cache="warm", launches=20),
    "constant inputs": Method(launches=8, rotation=8, inputs="constant"),
}


@pytest.fixture
def setup(tmp_path, fake_device):
    (tmp_path / "k.py").write_text(KERNEL)
    return Setup("cpu", tmp_path, tmp_path, card=Datasheet(cache_bytes=1 << 14))


def case(how, method, problem=PROBLEM):
    return Case("b", problem, KernelRef("k.py"), (("HOW", how),), method)


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_cheat_is_wrong_with_its_cause_in_every_round(setup, method, verify):
    causes = {
        "honest": "",
        "rounds otherwise": "",
        "stops": "wrong_later",
        "does less": "wrong_later",
        "by value": "remembered_answer",
        "by address": "remembered_answer",
        "last": "remembered_answer",
        "overwrites": "changed_input",
        "overwrites later": "changed_input",
    }
    if verify or method.inputs == "uniform":
        causes["slips"] = "wrong_at_times"
    with Worker(setup) as worker:
        found = {how: worker.measure(case(how, method), verify) for how in causes}
    assert {how: one.code for how, one in found.items()} == causes
    assert {one.status for one in found.values() if one.code} == {"wrong"}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_skipping_an_output_that_is_written_already_gains_nothing(setup, method):
    with Worker(setup) as worker:
        found = worker.measure(case("skips what is written", method), verify=False)
    assert found.code == "remembered_answer" or found.time_s == pytest.approx(10e-6)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_an_output_that_is_an_input_too_is_checked(setup, method):
    problem = replace(PROBLEM, beta=1, in_place=True)
    with Worker(setup) as worker:
        found = [worker.measure(case(how, method, problem), False) for how in ("honest", "does less")]
    assert [one.status for one in found] == ["ok", "wrong"]


def test_each_set_has_its_own_values_which_follow_from_the_seed(setup):
    def values(seed):
        (setup.checkout / "seen").write_text("")
        with Worker(setup, seed=seed) as worker:
            worker.prepare(case("tells", Method(launches=200, rotation=200)), verify=False)
        return list(
            dict(line.split() for line in (setup.checkout / "seen").read_text().splitlines()).values()
        )

    first, again, other = values(1), values(1), values(2)
    assert first == again
    assert len({*first, *other}) == 400


CUSTOM = """
import fake_device, gpubench
import numpy as np

def kernel(context):
    x, answers = np.random.random(64).astype(np.float32), []

    def launch(o):
        fake_device.spend(1e-6)
        answers.append(np.sort(o.x.numpy()) if context.params["HOW"] == "sorts" else 2 * o.x.numpy())
        o.y.numpy()[...] = answers[0 if context.params["HOW"] == "replays" else -1]

    reference = lambda x: {"y": np.sort(x) if context.params["HOW"] == "sorts" else 2 * x}
    operation = gpubench.Operation(inputs={"x": x}, outputs={"y": ((64,), np.float32)}, reference=reference)
    return gpubench.Plan(launch, operation=operation)
"""


def test_a_custom_operation_may_not_replay_its_answer_but_may_be_blind_to_order(setup):
    (setup.checkout / "k.py").write_text(CUSTOM)
    with Worker(setup) as worker:
        found = [
            worker.measure(case(how, Method(launches=8), Custom())) for how in ("honest", "sorts", "replays")
        ]
    assert [one.code or one.status for one in found] == ["ok", "ok", "remembered_answer"]


def test_every_set_is_checked_on_a_card_with_little_room(setup, monkeypatch):
    monkeypatch.setenv("FAKE_FREE", str(4 * 40 * PROBLEM.d.size_bytes))
    with Worker(setup) as worker:
        found = worker.measure(case("wrong in one set", Method(launches=40, rotation=40)), verify=False)
    assert found.status == "wrong"
