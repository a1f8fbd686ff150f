"""A compiled source file, and launching its functions."""

import ctypes
import hashlib
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from gpubench.devices.protocol import Argument, Dimensions, Function, Gpu
from gpubench.kernels.operand import Operand
from gpubench.model.errors import CompileError, DeviceError, Unsupported
from gpubench.model.results import Notes


class GpuFunction:
    """Call it as `function(grid, block, *arguments)` to queue it on the timed stream.

    An operand or a workspace is passed as its address and None as a null pointer. A Python int becomes
    an `int` and a float a `float`; give any other type as a numpy or ctypes scalar, and a struct as bytes.
    """

    def __init__(self, gpu: Gpu, function: Function, shared_bytes: int) -> None:
        self._gpu = gpu
        self._function = function
        self._shared_bytes = shared_bytes

    def __call__(self, grid: int | Sequence[int], block: int | Sequence[int], *arguments: object) -> None:
        values = [_argument(argument) for argument in arguments]
        self._gpu.launch(self._function, _dimensions(grid), _dimensions(block), self._shared_bytes, values)

    def resident_blocks(self, threads: int) -> int:
        """How many blocks of this many threads one compute unit holds at a time."""
        return self._gpu.resident_blocks(self._function, threads, self._shared_bytes)


class Program:
    def __init__(self, gpu: Gpu, name: str, binary: bytes) -> None:
        self._gpu = gpu
        self._name = name
        self._module = gpu.load(binary)
        self._digest = hashlib.sha256(binary).digest()
        self._used: list[Notes] = []

    def function(self, name: str, shared_bytes: int = 0) -> GpuFunction:
        """An `extern "C" __global__` function, with this much dynamic shared memory per block."""
        try:
            function = self._gpu.function(self._module, name)
        except DeviceError as error:
            raise CompileError(
                f"{self._name} has no function '{name}' ({error}); check the suite's `entry`, and declare "
                'it as extern "C" __global__'
            ) from error
        total_bytes = function.shared_bytes + shared_bytes
        if total_bytes > self._gpu.info.shared_bytes:
            raise Unsupported(
                f"{name} needs {total_bytes} bytes of shared memory, and a block on this card has "
                f"{self._gpu.info.shared_bytes}"
            )
        if shared_bytes:
            self._gpu.allow_shared(function, shared_bytes)
        self._used.append(
            Notes(registers=function.registers, spill_bytes=function.spill_bytes, shared_bytes=total_bytes)
        )
        return GpuFunction(self._gpu, function, shared_bytes)


def describe_programs(programs: Sequence[Program]) -> tuple[bytes, Notes]:
    """A digest of the binaries, and the resources of the function that needs the most registers."""
    used = [notes for program in programs for notes in program._used]
    digest = b"".join(program._digest for program in programs)
    return digest, max(used, key=lambda notes: notes["registers"], default=Notes())


def _dimensions(size: int | Sequence[int]) -> Dimensions:
    x, y, z, *_ = (*size, 1, 1) if isinstance(size, Sequence) else (size, 1, 1)
    return int(x), int(y), int(z)


def _argument(value: object) -> Argument:
    if isinstance(value, Operand):
        return ctypes.c_void_p(value.address)
    if value is None:
        return ctypes.c_void_p()
    if isinstance(value, np.number):  # before float, which numpy's float64 is too
        scalar: Any = np.ctypeslib.as_ctypes_type(cast(Any, value.dtype))
        return cast(Argument, scalar(value.item()))
    if isinstance(value, int):
        if not -(2**31) <= value < 2**31:
            raise OverflowError(f"the kernel argument {value} does not fit an int; pass numpy.int64({value})")
        return ctypes.c_int32(value)
    if isinstance(value, float):
        return ctypes.c_float(value)
    if isinstance(value, bytes):
        return (ctypes.c_ubyte * len(value)).from_buffer_copy(value)
    if isinstance(value, ctypes._SimpleCData):
        return cast(Argument, value)
    raise TypeError(
        f"a {type(value).__name__} cannot be a kernel argument; pass an operand, a number or bytes"
    )
