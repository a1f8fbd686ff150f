"""On the stand-in only: a fault with managed memory can hang a real card."""

import pytest

from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.problems import Memory
from tests.support import standin

pytestmark = pytest.mark.hip


def test_managed_memory_is_verified_and_refused_above_a_quarter_of_what_is_free(tmp_path, monkeypatch):
    for name, value in standin.environment(memory_mib=64).items():
        monkeypatch.setenv(name, value)
    method = Method(cache="warm", launches=2, samples=2)
    pair = [Memory("copy", size, source="managed", destination="managed") for size in (4096, 9 << 20)]
    with Worker(Setup("hip", tmp_path, tmp_path)) as worker:
        small, large = (worker.measure(Case("b", one, KernelRef("memcpy"), method=method)) for one in pair)
    assert small.verified
    assert (large.status, "more than a quarter" in large.reason) == ("unsupported", True)
