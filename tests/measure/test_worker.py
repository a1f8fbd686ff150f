import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from gpubench.measure.process import Process
from gpubench.measure.worker import Setup, Worker, survey
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.datasheets import Datasheet
from gpubench.model.errors import CannotMeasure
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Memory
from tests.support.projects import kernel_source


@pytest.fixture
def worker(tmp_path, fake_device):
    with Worker(Setup("cpu", tmp_path, tmp_path)) as worker:
        yield worker


@pytest.fixture
def case_of(tmp_path):
    def write(source, **method):
        path = tmp_path / f"kernel{len(list(tmp_path.glob('*.py')))}.py"
        path.write_text(source)
        return Case(
            "b", Memory("copy", 1024), KernelRef(path.name), method=Method(**{"launches": 4, **method})
        )

    return write


def test_a_card_that_takes_one_process_at_a_time_serves_one_file_after_another(worker, case_of, monkeypatch):
    started, first_reply = [], Process.first_reply

    def exclusive(process):
        earlier = [one for one in started if not one.connection.closed]
        started.append(process)
        if earlier:
            raise CannotMeasure("the device is busy")
        return first_reply(process)

    monkeypatch.setattr(Process, "first_reply", exclusive)
    sources = [f"import {library}\n{kernel_source()}" for library in ("json5", "packaging")]
    assert [worker.measure(case_of(source)).status for source in sources] == ["ok", "ok"]
    assert len(started) == 3


def test_one_hiccup_in_the_trial_does_not_cut_the_batch(worker, case_of):
    body = "seen.append(0); fake_device.spend(0.02 if len(seen) == 2 else 1e-6)"
    case = case_of("seen = []\n" + kernel_source(body=body), launches=None, reference="off")
    assert worker.prepare(case) > 100


def test_a_round_holds_the_time_per_launch_the_method_and_notes(worker, case_of):
    (taken,) = worker.measure(case_of(kernel_source(250e-6), samples=5)).rounds
    assert taken.samples_s == pytest.approx([250e-6] * 5)
    assert (taken.method, taken.launches, taken.verified) == ("host/cold=1KiB/burst/launches=4/v3", 4, True)
    assert taken.notes.keys() >= {"driver", "clock_mhz", "card", "code_hash"}


def test_each_fault_costs_one_case_with_its_reason(worker, case_of):
    faults = [
        ("import os; os.kill(os.getpid(), 11)", "crashed", "SIGSEGV"),
        (
            "print('no luck', flush=True); raise SystemExit(7)",
            "crashed",
            "status 7; its last output:\nno luck",
        ),
        ("1 / 0", "crashed", "ZeroDivisionError: division by zero (at kernel"),
        ("context.workspace(1 << 50)", "crashed", "out of memory"),
        ("operands.out.numpy()[5] += 1", "wrong", "out[5]"),
        ("fake_device.spend(1e-12)", "implausible", "GB/s"),
        ("pass", "implausible", "no time"),
        ("import gpubench; raise gpubench.Unsupported('odd size')", "unsupported", "odd size"),
        ("def broken(:", "build_failed", "cannot be imported"),
    ]
    good = case_of(kernel_source(10e-6))
    for case, status, reason in [(case_of(kernel_source(body=body)), *rest) for body, *rest in faults]:
        failed = worker.measure(case)
        assert (failed.status, failed.time_s) == (status, None)
        assert reason in failed.reason
        assert worker.measure(good).time_s == pytest.approx(10e-6)


def test_unsupported_is_one_status_wherever_it_is_raised(worker, case_of):
    refusal, start = (
        "raise gpubench.Unsupported('odd size')",
        "import gpubench, itertools\ncounts = itertools.count()\n",
    )
    sources = [
        refusal,
        f"def kernel(context):\n    {refusal}",
        kernel_source(body=refusal),
        kernel_source(body=f"fake_device.spend(1e-5)\n        if next(counts) > 60: {refusal}"),
        kernel_source(body="raise RuntimeError('a framework') from gpubench.Unsupported('odd size')"),
    ]
    found = [worker.measure(case_of(start + source)) for source in sources]
    assert {(one.status, one.reason, one.code) for one in found} == {
        ("unsupported", "odd size", "unsupported")
    }


@pytest.mark.parametrize(
    ("source", "code"), [("nmae", "import_error"), (kernel_source(body="nmae"), "exception")]
)
def test_a_typo_costs_one_import_however_many_cases_it_breaks(worker, case_of, tmp_path, source, code):
    case = case_of(f"with open('log', 'a') as log: log.write('.')\n{source}")
    found = [worker.measure(replace(case, problem=Memory("copy", size))) for size in (64, 128, 256)]
    assert {one.code for one in found} == {code}
    assert "NameError: name 'nmae' is not defined (at kernel0.py:" in found[-1].reason
    assert (tmp_path / "log").read_text() == "."


def test_a_hang_is_a_timeout(worker, case_of):
    hanging, good = case_of(kernel_source(body="import time; time.sleep(600)")), case_of(kernel_source())
    assert worker.measure(replace(hanging, timeout_s=0.3)).status == "timeout"
    assert worker.measure(good).status == "ok"


def test_a_missing_file_or_function_is_absent(worker, case_of):
    case = case_of(kernel_source())
    for kernel in (KernelRef("later.py"), KernelRef("later.hip"), replace(case.kernel, entry="later")):
        assert worker.measure(replace(case, kernel=kernel)).status == "absent"


def test_unverified_rounds_are_marked(worker, case_of):
    source = kernel_source(body="fake_device.spend(1e-5); operands.out.numpy()[0] += 1")
    unchecked, checked = case_of(source, reference="off"), case_of(source)
    assert not worker.measure(unchecked).verified
    assert not worker.measure(checked, verify=False).verified
    assert worker.measure(checked).status == "wrong"


def test_no_timer_falls_back_silently(worker, case_of):
    measurement = worker.measure(case_of(kernel_source(), timer="graph"))
    assert (measurement.status, "timer: host" in measurement.reason) == ("unsupported", True)


def test_the_reset_is_timed_with_the_kernel(worker, case_of):
    reset = "return __import__('gpubench').Plan(launch, reset=lambda _: fake_device.spend(5e-6))"
    source = kernel_source(10e-6).replace("return launch", reset)
    assert worker.measure(case_of(source)).time_s == pytest.approx(15e-6)


def test_a_sustained_load_is_timed_once_it_has_settled(worker, case_of):
    # Level for two seconds, then slowing for two more.
    source = kernel_source("min(max(0.01 * fake_device.current.now_s, 0.02), 0.04)")
    burst, sustained = case_of(source), case_of(source, load="sustained")
    assert worker.measure(sustained).samples_s == pytest.approx([0.04] * 7)
    assert worker.measure(burst).rounds[0].method.startswith("host/cold=1KiB/burst")


def test_a_hiccup_does_not_shorten_the_batch_but_a_slow_kernel_does(worker, case_of):
    hiccups = "times = iter([1, 0.01, 0.01])\n" + kernel_source("next(times, 1e-6)")
    cases = [case_of(source, launches=None) for source in (kernel_source(), hiccups, kernel_source(0.02))]
    assert [worker.measure(case, verify=False).rounds[0].launches for case in cases] == [256, 256, 1]


def test_inputs_follow_the_method(worker, case_of):
    spread = "1 + x.max() + abs(x[1:] - x[:-1]).max()"
    body = f"x = operands.x.numpy().astype(int); fake_device.spend(1e-6 * ({spread}))"
    cases = [
        case_of(kernel_source(body=body), inputs=fill)
        for fill in ("zero", "constant", "monotonic", "uniform")
    ]
    zero, constant, monotonic, uniform = (round(worker.measure(case).time_s * 1e6) for case in cases)
    assert (zero, constant, monotonic) == (1, 2, 258)
    assert uniform > 400


def test_a_cold_sample_is_fill_flush_start_kernel_stop(tmp_path, fake_device, case_of, monkeypatch):
    monkeypatch.setenv("FAKE_LOG", str(tmp_path / "log"))
    with Worker(Setup("cpu", tmp_path, tmp_path, card=Datasheet(cache_bytes=1 << 20))) as worker:
        worker.prepare(case_of(kernel_source(), launches=1, warmup=0, reference="off"), verify=False)
        worker.sample(1)
        calls = (tmp_path / "log").read_text().split()
    assert calls[-6:] == ["memset", "wait", "clock", "kernel", "wait", "clock"]
    assert "copy" in calls[:-6]


def test_shared_inputs_do_not_hide_a_wrong_candidate(tmp_path, fake_device, case_of):
    good, idle = case_of(kernel_source()), case_of("def kernel(context):\n    return lambda operands: None")
    with Worker(Setup("cpu", tmp_path, tmp_path), share_inputs=True) as worker:
        assert [worker.measure(case).status for case in (good, idle, good)] == ["ok", "wrong", "ok"]


def test_the_real_cpu_runs_blas_on_one_thread(tmp_path):
    case = Case("b", Gemm(32, 24, 16, beta=1), KernelRef("blas"), method=Method(launches=2))
    with Worker(Setup("cpu", tmp_path, tmp_path)) as worker:
        (taken,) = worker.measure(case).rounds
    assert (taken.notes["blas_threads"], taken.notes["control"], taken.verified) == (1, True, True)


def test_the_cpu_is_used_only_where_it_is_listed(monkeypatch):
    for mask in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        monkeypatch.setenv(mask, "-1")
    assert survey(["cuda", "cpu"])[0].backend == "cpu"
    with pytest.raises(CannotMeasure, match="found no device for the back ends cuda\n  cuda: "):
        survey(["cuda"])


def test_no_worker_outlives_a_killed_parent(tmp_path, fake_device, case_of):
    # The worker and its child hold the pipe open, so it ends only when both are gone.
    os.mkfifo(tmp_path / "alive")
    body = "import os, time; f = open('alive', 'w'); os.fork(); print(file=f, flush=True); time.sleep(600)"
    name = case_of(kernel_source(body=body)).kernel.path
    script = f"""
from pathlib import Path
from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case, KernelRef
from gpubench.model.problems import Memory
with Worker(Setup("cpu", Path.cwd(), Path.cwd())) as worker:
    worker.measure(Case("b", Memory("copy", 1024), KernelRef("{name}")))
"""
    with (
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent,
        (tmp_path / "alive").open() as pipe,
    ):
        assert pipe.read(2) == "\n\n"
        parent.send_signal(signal.SIGKILL)
        assert subprocess.run(["cat"], stdin=pipe, timeout=60).returncode == 0
