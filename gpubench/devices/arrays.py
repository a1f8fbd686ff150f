"""numpy's view of raw memory and of our element types."""

import ctypes
from collections.abc import Sequence
from typing import Any

import ml_dtypes  # also registers bfloat16 and the small floats with numpy
import numpy as np
from numpy.typing import NDArray

from gpubench.model.dtypes import DataType
from gpubench.model.gemm import Matrix


def numpy_type(dtype: DataType) -> np.dtype[Any]:
    return np.dtype(dtype.numpy_name)


def float_limits(dtype: DataType) -> Any:
    """numpy's finfo, for the small floats too."""
    return ml_dtypes.finfo(dtype.numpy_name)  # type: ignore[no-untyped-call]


def host_bytes(address: int, size_bytes: int) -> NDArray[np.uint8]:
    """A view of memory that the host can reach."""
    return np.frombuffer(memoryview((ctypes.c_ubyte * size_bytes).from_address(address)), np.uint8)


def strided(flat: NDArray[Any], shape: Sequence[int], steps: Sequence[int]) -> NDArray[Any]:
    """A view with steps counted in elements."""
    return np.ndarray(
        tuple(shape), flat.dtype, flat.view(np.uint8), 0, [step * flat.itemsize for step in steps]
    )


def batched(flat: NDArray[Any], matrix: Matrix) -> NDArray[Any]:
    """A GEMM operand's storage as (batch, rows, columns)."""
    shape = (matrix.batch, matrix.rows, matrix.columns)
    return strided(flat, shape, (matrix.stride, matrix.row_step, matrix.column_step))


def pack(values: NDArray[Any], dtype: DataType) -> NDArray[np.uint8]:
    """The bytes that a device holds for `values`."""
    raw = np.ascontiguousarray(values, numpy_type(dtype)).reshape(-1).view(np.uint8)
    if dtype.bits >= 8:
        return raw
    bits = np.unpackbits(raw[:, None], axis=1, count=dtype.bits, bitorder="little")
    return np.packbits(bits, bitorder="little")
