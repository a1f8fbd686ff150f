"""cuda-bindings returns (status, *results) and never raises on a CUDA error."""

from collections.abc import Callable
from typing import Any

from gpubench.model.errors import DeviceError


def call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """The result, or several as a list. Raises DeviceError unless the status is success."""
    status, *results = function(*arguments)
    if status:
        raise DeviceError(f"{function.__name__} failed with {status.name}")
    return results[0] if len(results) == 1 else results
