"""Quick versions of tools/fault_benchmark.py. The checks are in tests/support/faults."""

import copy
import random
import shutil
from functools import partial

import pytest

from tests.support.faults import damage, kills, writers
from tests.support.projects import fake_device_environment


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in fake_device_environment().items():
            patch.setenv(name, value)
        yield damage.measured_project(tmp_path_factory.mktemp("measured"))


@pytest.mark.parametrize("fault", damage.FAULTS)
def test_damage_gets_a_clear_message_and_the_rest_is_usable(measured, tmp_path, fault):
    if fault in damage.NEED_MOUNTS and not damage.can_mount():
        pytest.skip("`unshare --map-root-user --mount` does not work here")
    project = copy.copy(measured)
    project.root = shutil.copytree(measured.root, tmp_path / "project")
    fault(project)


@pytest.mark.parametrize(
    "kind", [partial(kills.Run, rounds=1), kills.Import, kills.Publish], ids=["run", "import", "publish"]
)
def test_a_kill_loses_nothing_and_a_rerun_finishes(tmp_path, fake_device, kind):
    assert kind(tmp_path).strike(random.Random(1))  # this seed is SIGKILL, just after a write


def test_asv_and_run_write_one_commit_at_once(tmp_path, fake_device):
    assert writers.write_at_once(tmp_path, 2) >= 2 * writers.CASES
