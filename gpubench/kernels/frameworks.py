"""The stream and memory of PyTorch and CuPy, if the user's code has imported them. Triton follows PyTorch."""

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


def release_memory() -> None:
    """What a framework's pool keeps from one case, the next would lack."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


def uses_gpu() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized()) or "cupy" in sys.modules
