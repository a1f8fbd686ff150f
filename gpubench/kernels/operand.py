"""A kernel's view of its inputs and outputs. Frameworks get them without a copy."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

from gpubench.devices.arrays import host_bytes, numpy_type, strided
from gpubench.model.dtypes import DTYPES, DataType
from gpubench.model.errors import Unsupported


@dataclass(frozen=True)
class Operand:
    """An array in the device's memory. A matrix is seen after its transpose, so D = A @ B."""

    address: int
    size_bytes: int  # of the whole buffer, padding included
    dtype: DataType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    on_host: bool

    def numpy(self) -> NDArray[Any]:
        """A view, on the CPU device. A sub-byte type comes as flat packed bytes."""
        return self._array

    def torch(self) -> Any:
        """A view as a tensor. A sub-byte type comes as flat packed bytes."""
        return self._tensor

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        """For CuPy and Numba, on both vendors' cards."""
        if self.dtype.bits < 8:
            return self._bytes.__cuda_array_interface__
        element = numpy_type(self.dtype)
        return {
            "version": 3,
            "data": (self.address, False),
            "typestr": element.str,
            "shape": self.shape,
            "strides": tuple(stride * element.itemsize for stride in self.strides),
        }

    @property
    def _bytes(self) -> "Operand":
        return replace(self, dtype=DTYPES["u8"], shape=(self.size_bytes,), strides=(1,))

    @cached_property
    def _array(self) -> NDArray[Any]:
        if not self.on_host:
            raise Unsupported("numpy cannot reach GPU memory; give this benchmark `backends: [cpu]`")
        raw = host_bytes(self.address, self.size_bytes)
        if self.dtype.bits < 8:
            return raw
        return strided(raw.view(numpy_type(self.dtype)), self.shape, self.strides)

    @cached_property
    def _tensor(self) -> Any:
        import torch

        # By way of bytes, since the array interfaces have no name for bf16 or fp8.
        raw = (
            torch.from_numpy(self._bytes.numpy())
            if self.on_host
            else torch.as_tensor(self._bytes, device="cuda")
        )
        if self.dtype.bits < 8:
            return raw
        return raw.view(getattr(torch, self.dtype.numpy_name)).as_strided(self.shape, self.strides)


class Operands(SimpleNamespace):
    """One set of operands, by name: `a`, `b`, `c` and `d` for a GEMM; `x`, `y` and `out` for memory."""

    def __getattr__(self, name: str) -> Operand:
        raise AttributeError(f"this problem has no operand '{name}'; it has {', '.join(vars(self))}")
