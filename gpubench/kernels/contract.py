"""What a Python kernel is: a function from a Context to a launch function, or to a Plan."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import DTypeLike, NDArray

from gpubench.kernels.operand import Operands

Launch = Callable[[Operands], object]


@dataclass(frozen=True, kw_only=True)
class Operation:
    """A computation that is neither a GEMM nor a memory operation."""

    inputs: Mapping[str, NDArray[Any]]
    outputs: Mapping[str, tuple[tuple[int, ...], DTypeLike]]  # shape and type
    reference: Callable[..., Mapping[str, NDArray[Any]]]  # takes the inputs by name
    flops: int = 0
    traffic_bytes: int | None = None  # None counts each input and output once
    rtol: float | None = None  # None is 1e-11 for f64, 1e-4 for f32, and four roundings of a narrower type
    atol: float | None = None  # None is rtol times the typical size of the output


@dataclass(frozen=True)
class Plan:
    """A kernel made ready for one problem."""

    launch: Launch  # queues the work on the context's stream
    _: KW_ONLY
    reset: Launch | None = None  # runs before every launch, and is timed with it
    splits: int = 1  # the most partial sums that meet in one output element; widens the tolerance
    synchronizes: bool = False  # waits for the device, so only the host timer can time it
    operation: Operation | None = None  # for a `custom` problem
