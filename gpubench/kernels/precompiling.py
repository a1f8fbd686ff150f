"""Compiles the sources of many cases at once, into the cache."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from gpubench.devices.memory import Arena
from gpubench.devices.protocol import Device, Gpu
from gpubench.kernels.compiling import Source
from gpubench.kernels.loader import Loader, build
from gpubench.model.case import Case
from gpubench.model.errors import Unsupported


class _Postponed(BaseException):
    """No kernel may take this for a failure to compile, and fall back on other code."""


class Precompiler:
    def __init__(self, device: Device, loader: Loader) -> None:
        self._device, self._loader = device, loader
        self._pool = ThreadPoolExecutor()
        self._builds: dict[Source, Future[bytes]] = {}

    def start(self, case: Case) -> bool:
        """Runs the kernel's set-up as far as its first compilation. False if it turns out to have none."""
        with suppress(_Postponed, Unsupported), Arena(self._device) as arena:
            self._loader.plan(case, arena, self._postpone)
            return False
        self._loader.refuse_strays(case)  # now, or the next case would get the blame
        return True

    def wait(self) -> None:
        """A source that fails is compiled again, and reported, when its case is measured."""
        wait(self._builds.values())

    def _postpone(self, gpu: Gpu, source: Source) -> bytes:
        if source not in self._builds:
            self._builds[source] = self._pool.submit(build, gpu, source)
        raise _Postponed
