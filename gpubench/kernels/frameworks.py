"""The current stream of PyTorch and CuPy, when the user's code has imported them. Triton follows PyTorch."""

import sys

from gpubench.model.machine import DeviceInfo


def use_stream(device: DeviceInfo, stream: int) -> None:
    if device.backend == "cpu":
        return
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        torch.cuda.set_stream(torch.cuda.ExternalStream(stream))
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.ExternalStream(stream).use()


def current_stream() -> int:
    """0 is the default stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    by_torch = torch and torch.cuda.is_initialized() and torch.cuda.current_stream().cuda_stream
    return int(by_torch or (cupy.cuda.get_current_stream().ptr if cupy else 0))
