"""The stream and memory of PyTorch and CuPy, if the user's code has imported them. Triton follows PyTorch."""

import hashlib
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from copy import copy
from functools import partial, partialmethod
from multiprocessing import get_context
from typing import Any

from platformdirs import user_cache_path

from gpubench.locking import lock
from gpubench.model.machine import DeviceInfo


def use_stream(device: DeviceInfo, stream: int) -> None:
    if device.backend == "cpu":
        return
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        torch.cuda.set_stream(torch.cuda.ExternalStream(stream))
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.ExternalStream(stream).use()
    if autotuner := sys.modules.get("triton.runtime.autotuner"):
        autotuner.Autotuner.check_disk_cache = partialmethod(_autotune_once, device.name)


def _autotune_once(tuner: Any, card: str, key: object, configs: list[Any], tune: Callable[[], None]) -> bool:
    """Triton's own cache leaves out configurations with a hook, and lets two sides tune at the same time.

    They would spoil each other's timings, and might choose differently for the very same kernel.
    """
    kernel = tuner.fn
    while not hasattr(kernel, "cache_key"):
        kernel = kernel.fn
    question = (sys.modules["triton"].__version__, card, kernel.cache_key, key, [str(one) for one in configs])
    folder = user_cache_path("gpubench") / "autotuning"
    file = folder / hashlib.sha256(repr(question).encode()).hexdigest()
    folder.mkdir(parents=True, exist_ok=True)
    with lock(folder / "lock"):
        with suppress(FileNotFoundError, ValueError):
            tuner.cache[key] = configs[int(file.read_text())]
            return True
        tune()
        file.write_text(str([one is tuner.cache[key] for one in configs].index(True)))
    return False


def count_cards_apart() -> None:
    """Imports ask PyTorch whether there is a GPU, which opens NVML. A child finds the answer for them all."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        for name in ("_raw_device_count_nvml", "_raw_device_uuid_nvml"):
            with suppress(Exception):  # there is no driver, or this version asks otherwise
                setattr(cuda, name, partial(copy, child.submit(getattr(cuda, name)).result()))


def warm_up() -> None:
    """What a framework does once per process, and without a GPU."""
    if hash_own_files := getattr(sys.modules.get("triton.runtime.cache"), "triton_key", None):
        hash_own_files()


def current_stream() -> int:
    """0 is the default stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    by_torch = torch and torch.cuda.is_initialized() and torch.cuda.current_stream().cuda_stream
    return int(by_torch or (cupy.cuda.get_current_stream().ptr if cupy else 0))


def release_memory() -> int:
    """What a framework's pool keeps from one case, the next would lack. Returns the bytes freed."""
    freed_bytes = 0
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        freed_bytes += torch.cuda.memory_reserved()
        torch.cuda.empty_cache()
        freed_bytes -= torch.cuda.memory_reserved()
    if cupy := sys.modules.get("cupy"):
        freed_bytes += cupy.get_default_memory_pool().free_bytes()
        cupy.get_default_memory_pool().free_all_blocks()
    return freed_bytes


def uses_gpu() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized()) or "cupy" in sys.modules
