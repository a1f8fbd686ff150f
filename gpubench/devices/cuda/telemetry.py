"""Clocks, power and throttling from NVML. Read only, and every reading is optional."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import pynvml

from gpubench.model.results import Notes

# nvmlClocksEventReasons. Idleness and application clocks are not throttling.
_THROTTLE_BITS = {0x4: "power cap", 0x8: "hardware", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}


def _throttled(card: Any) -> str:
    mask = pynvml.nvmlDeviceGetCurrentClocksEventReasons(card)
    return ", ".join(sorted({reason for bit, reason in _THROTTLE_BITS.items() if mask & bit}))


_READINGS: dict[str, Callable[[Any], object]] = {
    "clock_mhz": lambda card: pynvml.nvmlDeviceGetClockInfo(card, pynvml.NVML_CLOCK_SM),
    "throttled": _throttled,
    "memory_clock_mhz": lambda card: pynvml.nvmlDeviceGetClockInfo(card, pynvml.NVML_CLOCK_MEM),
    "power_w": lambda card: round(pynvml.nvmlDeviceGetPowerUsage(card) / 1000),
    "temperature_c": lambda card: pynvml.nvmlDeviceGetTemperature(card, pynvml.NVML_TEMPERATURE_GPU),
    # Inside a container the pids are the host's, so ours can be counted but not recognised.
    "other_processes": lambda card: max(len(pynvml.nvmlDeviceGetComputeRunningProcesses(card)) - 1, 0),
    "driver": lambda _: pynvml.nvmlSystemGetDriverVersion(),
}


class Nvml:
    def __init__(self, uuid: str) -> None:
        self._card = None
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            self._card = pynvml.nvmlDeviceGetHandleByUUID(uuid)

    def read(self) -> Notes:
        notes = {}
        for name, reading in _READINGS.items() if self._card else ():
            with suppress(pynvml.NVMLError):
                notes[name] = reading(self._card)
        return cast(Notes, notes)
