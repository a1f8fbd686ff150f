"""What `gpubench.timeit` returns."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from gpubench.model.metrics import Summary
from gpubench.model.units import format_figure, format_seconds


@dataclass(frozen=True, repr=False)
class Timing(Summary):
    name: str
    device: str
    timer: str
    samples_s: tuple[float, ...]
    sections: Mapping[str, tuple[float, ...]]  # each marked section's samples, before any adjustment
    tflops: float | None  # at the median time
    gb_per_s: float | None
    extra: Mapping[str, object]

    def __repr__(self) -> str:
        figures = {
            "median": format_seconds(self.median_s),
            "mean": format_seconds(self.mean_s),
            "SD": None if self.sd_s is None else format_seconds(self.sd_s),
            "min": format_seconds(self.min_s),
            "max": format_seconds(self.max_s),
            "TFLOP/s": self.tflops and format_figure(self.tflops),
            "GB/s": self.gb_per_s and format_figure(self.gb_per_s),
            **{f"in {name}": format_seconds(statistics.median(s)) for name, s in self.sections.items()},
            **self.extra,
        }
        width = max(map(len, figures))
        heading = f"{self.name}: {len(self.samples_s)} samples, {self.timer} timer, {self.device}"
        rows = (f"  {name:{width}}  {value}" for name, value in figures.items() if value is not None)
        return "\n".join([heading, *rows])
