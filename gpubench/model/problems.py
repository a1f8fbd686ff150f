"""What is computed. Each problem owns its flop count, its byte count and its part of a case id."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from gpubench.model.dtypes import DataType, data_type
from gpubench.model.errors import InputError
from gpubench.model.gemm import Gemm, GroupedGemm
from gpubench.model.units import format_bytes

MemoryKind = Literal["device", "pinned", "pageable", "managed", "peer"]
MemoryOperation = Literal["copy", "memset", "scale", "add", "triad", "dot"]
RuntimeCall = Literal[
    "launch", "launch_wait", "allocate", "event_create", "event_record", "stream_create", "stream_wait"
]
HOST_KINDS = ("pinned", "pageable")
MEMSET_PATTERN = 0x1234565A  # its low bits; unequal bytes keep a wide fill from being done as a narrow one

# Per operation: arrays read, arrays written, flops per element.
_WORK = {
    "copy": (1, 1, 0),
    "memset": (0, 1, 0),
    "scale": (1, 1, 1),
    "add": (2, 1, 1),
    "triad": (2, 1, 2),
    "dot": (2, 0, 2),
}


@dataclass(frozen=True)
class Memory:
    """out = x (copy), a pattern (memset), s·x (scale), x + y (add), x + s·y (triad) or Σ x·y (dot)."""

    operation: MemoryOperation
    size_bytes: int  # of one array, without padding
    _: KW_ONLY
    source: MemoryKind = "device"
    destination: MemoryKind = "device"
    dtype: str | None = None  # None is u8 for copy and memset, and f32 for the rest
    blocking: bool = False
    rows: int = 1  # above 1, a pitched 2D copy
    pitch_bytes: int | None = None  # None is the width of a row
    kind: Literal["memory"] = "memory"

    def __post_init__(self) -> None:
        if self.dtype == self._default_dtype:
            object.__setattr__(self, "dtype", None)
        if self.operation == "memset":
            object.__setattr__(self, "source", "device")
        if self.rows < 1 or (self.rows > 1 and self.operation != "copy"):
            raise InputError(f"rows is {self.rows}; a copy takes 1 or more, and other operations 1")
        unit_bytes = self.rows * self.element.size_bytes(1)
        if self.size_bytes < 1 or self.size_bytes % unit_bytes:
            raise InputError(f"bytes is {self.size_bytes}; it must be a positive multiple of {unit_bytes}")
        if self.pitch_bytes is not None and self.pitch_bytes < self.width_bytes:
            raise InputError(f"pitch is {self.pitch_bytes}; it must be at least {self.width_bytes}")
        if self.pitch_bytes == self.width_bytes or self.rows == 1:
            object.__setattr__(self, "pitch_bytes", None)

    @property
    def scalar(self) -> float:
        """The s of scale and triad."""
        return 3.0

    @property
    def element(self) -> DataType:
        return data_type(self.dtype or self._default_dtype)

    @property
    def count(self) -> int:
        return self.size_bytes * 8 // self.element.bits

    @property
    def width_bytes(self) -> int:
        return self.size_bytes // self.rows

    @property
    def direction(self) -> str:
        if "peer" in (self.source, self.destination):
            return "peer"
        return "2".join("h" if kind in HOST_KINDS else "d" for kind in (self.source, self.destination))

    @property
    def flops(self) -> int:
        return _WORK[self.operation][2] * self.count

    @property
    def traffic_bytes(self) -> int:
        """Bytes read plus bytes written in one memory; across a link, the bytes that cross it."""
        if self.operation == "copy" and self.direction in ("h2d", "d2h", "peer"):
            return self.size_bytes
        return sum(_WORK[self.operation][:2]) * self.size_bytes

    @property
    def label(self) -> str:
        is_copy = self.operation == "copy"
        # A copy's direction already says pinned, device or peer.
        implied = ("device", "pinned") if is_copy else ("device",)
        parts = [
            self.operation,
            self.direction if is_copy else None,
            self.dtype,
            format_bytes(self.size_bytes),
            None if self.source in implied else f"source={self.source}",
            None if self.destination in (*implied, "peer") else f"destination={self.destination}",
            f"rows={self.rows}" if self.rows > 1 else None,
            f"pitch={format_bytes(self.pitch_bytes)}" if self.pitch_bytes else None,
            "blocking" if self.blocking else None,
        ]
        return "/".join(filter(None, parts))

    @property
    def _default_dtype(self) -> str:
        return "u8" if self.operation in ("copy", "memset") else "f32"


@dataclass(frozen=True)
class Runtime:
    """The latency of a runtime call. What a call creates is also destroyed within the time."""

    call: RuntimeCall
    size_bytes: int = 0  # for allocate
    kind: Literal["runtime"] = "runtime"

    @property
    def flops(self) -> int:
        return 0

    @property
    def traffic_bytes(self) -> int:
        return 0

    @property
    def label(self) -> str:
        return f"{self.call}/{format_bytes(self.size_bytes)}" if self.size_bytes else self.call


@dataclass(frozen=True)
class Custom:
    """Any other operation, named by its sizes. Its kernel, or the file it came from, counts the work."""

    sizes: tuple[tuple[str, bool | int | float | str], ...] = ()
    flops: int = 0
    traffic_bytes: int = 0
    kind: Literal["custom"] = "custom"

    def __getitem__(self, name: str) -> bool | int | float | str:
        return dict(self.sizes)[name]

    @property
    def label(self) -> str:
        return "/".join(f"{name}={value}" for name, value in sorted(self.sizes))


Problem = Gemm | GroupedGemm | Memory | Runtime | Custom
