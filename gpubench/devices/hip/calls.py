"""hip-python returns (status, *results), and raises only when a library or a symbol is missing."""

from collections.abc import Callable
from typing import Any

from gpubench.model.errors import DeviceError

# By the start of a function's name: its library, and the package of ROCm that holds it.
_LIBRARIES = {
    "hipblasLt": ("libhipblaslt.so", "hipblaslt-dev"),
    "hipblas": ("libhipblas.so", "hipblas-dev"),
    "hiprtc": ("libhiprtc.so", "hip-runtime-amd"),
    "hip": ("libamdhip64.so", "hip-runtime-amd"),
    "amdsmi": ("libamd_smi.so", "amd-smi-lib"),
}


class MissingLibrary(DeviceError):
    """Part of ROCm is absent, or too old to have the function."""


class CallFailed(DeviceError):
    def __init__(self, function: str, status: str) -> None:
        super().__init__(function, status)
        self.function, self.status = function, status

    def __str__(self) -> str:
        return f"{self.function} failed with {self.status}"


def call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """The result, or several as a list. Raises DeviceError unless the status is success."""
    try:
        status, *results = function(*arguments)
    except RuntimeError as error:
        name = function.__name__
        library, package = next(found for prefix, found in _LIBRARIES.items() if name.startswith(prefix))
        cause = str(error).rpartition("': b")[2].strip("'\"")  # the loader's own words
        raise MissingLibrary(
            f"{library} did not load ({cause}); install {package} from ROCm 7 or later, and set ROCM_PATH "
            "if ROCm is not in /opt/rocm"
        ) from error
    if status:
        raise CallFailed(function.__name__, status.name)
    return results[0] if len(results) == 1 else results
