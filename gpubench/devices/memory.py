"""Allocations that are freed together, and moving arrays in and out of them."""

from contextlib import ExitStack
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpubench.devices.protocol import Device
from gpubench.model.errors import Unsupported
from gpubench.model.problems import MemoryKind

ALIGNMENT = 256  # what both vendors' allocators give
# A driver wipes freed memory in the background, which slows other work by a tenth. This is half an H200's
# rate, since both sides of a gate free at once.
_CLEARED_BYTES_PER_S = 200e9
_cleared_at_s: WeakKeyDictionary[Device, float] = WeakKeyDictionary()


def aligned(size_bytes: int) -> int:
    return -(-size_bytes // ALIGNMENT) * ALIGNMENT


def aligned_host_array(size_bytes: int) -> NDArray[np.uint8]:
    """Page-aligned, so that where malloc happens to put it cannot change a time."""
    padded = np.empty(size_bytes + 4096, np.uint8)
    return padded[-padded.ctypes.data % 4096 :][:size_bytes]


class Arena(ExitStack):
    """Owns memory on a device until it is closed."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self._managed_bytes = 0

    def allocate(self, size_bytes: int, kind: MemoryKind = "device") -> int:
        size_bytes = aligned(max(size_bytes, 1))
        if kind == "pageable":
            array = aligned_host_array(size_bytes)
            self.callback(lambda: array)
            return array.ctypes.data
        if kind == "managed":
            self._reserve_managed(size_bytes)
        address = self.device.allocate(size_bytes, kind)
        if kind == "device":
            self.callback(note_freed, self.device, size_bytes)
        self.callback(self.device.free, address, kind)
        return address

    def put(self, array: NDArray[Any]) -> int:
        """A copy of the array in device memory."""
        address = self.allocate(array.nbytes)
        upload(self.device, address, array)
        return address

    def _reserve_managed(self, size_bytes: int) -> None:
        # Oversubscribed managed memory can hang the whole GPU, not just this process.
        self._managed_bytes += size_bytes
        limit_bytes = self.device.free_bytes() // 4
        if self._managed_bytes > limit_bytes:
            raise Unsupported(
                f"{self._managed_bytes >> 20} MiB of managed memory is more than a quarter of what is free "
                f"({limit_bytes >> 20} MiB); use fewer bytes"
            )


def note_freed(device: Device, size_bytes: int) -> None:
    if device.info.backend != "cpu":
        start_s = max(_cleared_at_s.get(device, 0.0), device.clock_s())
        _cleared_at_s[device] = start_s + size_bytes / _CLEARED_BYTES_PER_S


def await_clearing(device: Device, *, leaving_s: float = 0.0) -> None:
    """Until all that this process freed has been wiped."""
    if device in _cleared_at_s and (left_s := _cleared_at_s[device] - device.clock_s()) > leaving_s:
        device.pause(left_s - leaving_s)


def upload(device: Device, address: int, array: NDArray[Any]) -> None:
    array = np.ascontiguousarray(array)
    device.copy(address, array.ctypes.data, array.nbytes)
    device.wait()


def download(device: Device, address: int, size_bytes: int) -> NDArray[np.uint8]:
    array = np.empty(size_bytes, np.uint8)
    device.copy(array.ctypes.data, address, size_bytes)
    device.wait()
    return array


def repeat(device: Device, address: int, filled_bytes: int, size_bytes: int) -> None:
    """Repeats the start of a buffer to its end, doubling each time."""
    while filled_bytes < size_bytes:
        step_bytes = min(filled_bytes, size_bytes - filled_bytes)
        device.copy(address + filled_bytes, address, step_bytes)
        filled_bytes += step_bytes
