from pathlib import Path

import pytest

from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.datasheets import Datasheet
from gpubench.model.problems import Memory
from tests.support.device_process import TARGETS, locate

SOURCE = """
#if HOW == 3
#error this one is broken
#endif
extern "C" __global__ void copy(char* out, const char* x) { out[threadIdx.x] = x[threadIdx.x]; }
"""
KERNEL = """
import os

fell_back = False

def kernel(context):
    global fell_back
    how = context.params["HOW"]
    with open("log", "a") as log:
        log.write(str(how))
    if how == 4:
        os.kill(os.getpid(), 11)
    if how >= 5:
        return lambda o: context._arena.device.copy(o.out.address, o.x.address, 64)
    try:
        copy = context.compile("copy.hip", context.params).function("copy")
    except Exception:
        fell_back = True
        raise
    assert not fell_back
    return lambda o: copy(1, 64, o.out, o.x)
"""


def cases(*hows):
    method = Method(samples=1, launches=1, warmup=0, timer="host", reference="cpu")
    return [Case("b", Memory("copy", 64), KernelRef("copy.py"), (("HOW", how),), method) for how in hows]


@pytest.fixture(params=[target for target in TARGETS if target != "cpu"])
def worker(request, tmp_path, monkeypatch):
    backend, environment = locate(request.param)
    for name, value in {**environment, "XDG_CACHE_HOME": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "copy.hip").write_text(SOURCE)
    (tmp_path / "copy.py").write_text(KERNEL)
    with Worker(Setup(backend, tmp_path, tmp_path, card=Datasheet(cache_bytes=1 << 10))) as worker:
        yield worker


def statuses(worker, some):
    worker.compile_ahead(some)
    return [worker.measure(case).status for case in some]


def test_the_first_case_of_a_kernel_compiles_for_all_and_no_fallback_is_set_off(worker, tmp_path):
    first, *others = cases(0, 1, 2)
    worker.compile_ahead([first, *others])
    assert worker.measure(first).status == "ok"
    harness_files = worker.info.backend == "cuda"  # the kernel that resets the block order
    assert len(list(Path(tmp_path, "cache/gpubench/kernels").iterdir())) == 3 + harness_files
    assert [worker.measure(case).status for case in others] == ["ok", "ok"]
    assert (tmp_path / "log").read_text() == "012012"


@pytest.mark.parametrize(("how", "status"), [(3, "build_failed"), (4, "crashed")])
def test_a_failure_while_compiling_ahead_is_blamed_on_its_own_case(worker, how, status):
    assert statuses(worker, cases(0, 1, how)) == ["ok", "ok", status]


def test_a_kernel_that_compiles_nothing_is_set_up_ahead_only_once(worker, tmp_path):
    assert statuses(worker, cases(5, 6, 7)) == ["ok"] * 3
    assert (tmp_path / "log").read_text() == "5567"
