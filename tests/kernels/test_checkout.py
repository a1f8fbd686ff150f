"""Kernels, and all they import, come from the commit, even when the project is installed too."""

import os
import shutil
from pathlib import Path

import pytest

import gpubench
from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.problems import Memory
from tests.support.projects import kernel_source


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def library(seconds, folder=""):
    return {f"{folder}mylib/__init__.py": "", f"{folder}mylib/tuning.py": f"SECONDS = {seconds}\n"}


def measure(checkout, path, **setup):
    with Worker(Setup("cpu", checkout, checkout.parent / "working", **setup)) as worker:
        return worker.measure(Case("b", Memory("copy", 1024), KernelRef(path), method=Method(launches=2)))


@pytest.fixture
def installed(tmp_path, fake_device, monkeypatch):
    def install(folder):
        write(tmp_path / folder, library(99e-6))
        monkeypatch.setenv("PYTHONPATH", f"{tmp_path / folder}{os.pathsep}{os.environ['PYTHONPATH']}")

    return install


@pytest.mark.parametrize(
    ("folder", "path", "line"),
    [
        ("", "bench/kernel.py", "from mylib.tuning import SECONDS"),
        ("src/", "src/mylib/kernel.py", "from .tuning import SECONDS"),
    ],
)
def test_a_slowdown_in_an_imported_module_is_seen(tmp_path, installed, folder, path, line):
    installed("site-packages")
    kernel = {path: f"{line}\n{kernel_source('SECONDS')}"}
    base = measure(write(tmp_path / "base", library(10e-6, folder) | kernel), path)
    head = measure(write(tmp_path / "head", library(11e-6, folder) | kernel), path)
    assert (base.time_s, head.time_s) == pytest.approx((10e-6, 11e-6))
    assert base.rounds[0].notes["code_hash"] != head.rounds[0].notes["code_hash"]


@pytest.mark.parametrize("where", ["site-packages", "working/python"])
def test_a_project_module_from_elsewhere_is_refused_until_its_root_is_named(tmp_path, installed, where):
    installed(where)
    kernel = {"kernel.py": f"from mylib.tuning import SECONDS\n{kernel_source('SECONDS')}"}
    checkout = write(tmp_path / "checkout", library(10e-6, "python/") | kernel)
    refused = measure(checkout, "kernel.py")
    assert (refused.status, "`roots`" in refused.reason) == ("build_failed", True)
    assert measure(checkout, "kernel.py", roots=("python",)).time_s == pytest.approx(10e-6)


def test_a_comment_does_not_change_the_code_hash(tmp_path, fake_device):
    plain = measure(write(tmp_path / "a", {"k.py": kernel_source()}), "k.py")
    commented = measure(write(tmp_path / "b", {"k.py": "# why\n" + kernel_source()}), "k.py")
    assert plain.rounds[0].notes["code_hash"] == commented.rounds[0].notes["code_hash"]


def test_our_own_kernels_come_from_the_checkout_while_the_harness_stays(tmp_path, fake_device):
    checkout = tmp_path / "checkout"
    shutil.copytree(Path(gpubench.__file__).parent / "kernels", checkout / "gpubench/kernels")
    files = {
        "gpubench/__init__.py": "raise RuntimeError('an old harness')",
        "gpubench/kernels/tracked/tuning.py": "SECONDS = 7e-6",
        "gpubench/kernels/tracked/k.py": "import gpubench\nfrom .tuning import SECONDS\n"
        + kernel_source("SECONDS"),
    }
    assert measure(write(checkout, files), "gpubench/kernels/tracked/k.py").time_s == pytest.approx(7e-6)
