"""Kernels, and all they import, come from the commit, even when the project is installed too."""

import json
import os
import shutil
import subprocess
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


def measure_all(checkout, paths, **setup):
    cases = [Case("b", Memory("copy", 1024), KernelRef(path), method=Method(launches=2)) for path in paths]
    with Worker(Setup("cpu", checkout, checkout.parent / "working", **setup)) as worker:
        return [worker.measure(case) for case in cases]


def measure(checkout, path, **setup):
    return measure_all(checkout, [path], **setup)[0]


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


@pytest.mark.parametrize("where", ["site-packages", "working/python", "elsewhere"])
@pytest.mark.parametrize("module", ["one", "acme.ops.tuning"])
def test_a_project_module_from_elsewhere_is_refused_until_its_root_is_named(
    tmp_path, installed, where, module
):
    file = module.replace(".", "/") + ".py"
    installed(where)
    record = {"METADATA": "Name: mine\n", "RECORD": f"{file},,\n", "direct_url.json": '{"dir_info": {}}'}
    write(
        tmp_path / where, {file: "SECONDS = 99e-6"} | {f"mine-1.dist-info/{k}": v for k, v in record.items()}
    )
    files = {
        f"libs/python/{file}": "SECONDS = 10e-6",
        "k.py": f"from {module} import SECONDS\n{kernel_source('SECONDS')}",
        "innocent.py": kernel_source(),
    }
    checkout = write(tmp_path / "checkout", files)
    refused, innocent = measure_all(checkout, ["k.py", "innocent.py"])
    assert (refused.status, "`roots`" in refused.reason, innocent.status) == ("build_failed", True, "ok")
    assert measure(checkout, "k.py", roots=("libs/python",)).time_s == pytest.approx(10e-6)


def test_an_editable_installs_finder_does_not_come_first(tmp_path, installed):
    installed("working")
    hook = f"""
import sys, fake_device, gpubench.devices
from importlib.machinery import PathFinder
gpubench.devices.DRIVERS["cpu"] = "fake_device"
class Finder:
    def find_spec(name, path, target=None):
        return PathFinder.find_spec(name, [{str(tmp_path / "working")!r}]) if name == "mylib" else None
sys.meta_path.insert(0, Finder)
"""
    write(tmp_path / "working", {"sitecustomize.py": hook})
    kernel = {"k.py": f"from mylib.tuning import SECONDS\n{kernel_source('SECONDS')}"}
    assert measure(write(tmp_path / "checkout", library(10e-6) | kernel), "k.py").time_s == pytest.approx(
        10e-6
    )


@pytest.mark.parametrize(
    ("folder", "status"),
    [("working/build", "build_failed"), ("site-packages", "build_failed"), ("working/.cache", "ok")],
)
def test_a_library_built_from_the_working_tree_is_refused(tmp_path, installed, folder, status):
    installed("site-packages")
    origin = json.dumps({"dir_info": {}, "url": (tmp_path / "working").as_uri()})
    record = {"METADATA": "Name: mine\n", "RECORD": "libmine.so,,\n", "direct_url.json": origin}
    write(tmp_path / "site-packages/mine-1.dist-info", record)
    library = tmp_path / folder / "libmine.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["g++", "-shared", "-xc", os.devnull, "-o", library], check=True)
    kernel = f"import ctypes\nctypes.CDLL({str(library)!r})\n{kernel_source()}"
    found = measure(write(tmp_path / "checkout", {"k.py": kernel}), "k.py")
    assert (found.status, "libmine.so was loaded from" in found.reason) == (status, status != "ok")


def test_modules_of_one_name_in_two_folders_stay_apart(tmp_path, fake_device):
    files = {}
    for folder, seconds in (("a", 1e-5), ("b", 2e-5)):
        files[f"{folder}/k.py"] = f"from helper import SECONDS\n{kernel_source('SECONDS')}"
        files[f"{folder}/helper.py"] = f"SECONDS = {seconds}"
        files |= {f"{folder}/ops/__init__.py": "", f"{folder}/ops/k.py": kernel_source(3 * seconds)}
    found = measure_all(write(tmp_path / "checkout", files), ["a/k.py", "b/k.py", "a/ops/k.py", "b/ops/k.py"])
    assert [one.time_s for one in found] == pytest.approx([1e-5, 2e-5, 3e-5, 6e-5])


def test_ordinary_names_and_layouts_load(tmp_path, fake_device):
    files = {
        "kernels/click.py": f"import click\nclick.echo\n{kernel_source()}",
        "kernels/yaml/__init__.py": "",
        "kernels/gemm.v2.py": f"import yaml\nyaml.safe_load\n{kernel_source()}",
        "signal/__init__.py": "SECONDS = 1e-5",
        "signal/k.py": f"from . import SECONDS\n{kernel_source('SECONDS')}",
        "my-kernels/fast/k.py": f"from ..common import SECONDS\n{kernel_source('SECONDS')}",
        "my-kernels/common.py": "SECONDS = 1e-5",
    }
    paths = [name for name, text in files.items() if "def kernel" in text]
    assert [one.reason for one in measure_all(write(tmp_path / "checkout", files), paths)] == [""] * 4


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


def test_a_kernel_beside_the_asv_classes_does_not_load_its_commits_suite(tmp_path, fake_device):
    files = {
        "asv.conf.json": "{}",
        "benchmarks/__init__.py": "import gpubench\nglobals().update(gpubench.asv_classes())",
        "benchmarks/suite.yaml": "benchmarks: [{nmae: typo}]",
        "benchmarks/k.py": kernel_source(),
    }
    assert measure(write(tmp_path / "checkout", files), "benchmarks/k.py").status == "ok"
