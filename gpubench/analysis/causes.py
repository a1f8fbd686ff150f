"""What else differs between two sets of rounds. These are hints for a reader, and decide nothing."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from gpubench.model.results import Notes

_FACTS = {
    "code_hash": "kernel code {} → {}",
    "registers": "registers {} → {}",
    "spill_bytes": "spills {} → {} bytes",
    "shared_bytes": "shared memory {} → {} bytes",
    "algorithm": "vendor algorithm {} → {}",
    "driver": "driver {} → {}",
    "library": "library {} → {}",
    "compiler": "compiler {} → {}",
    "blas_threads": "BLAS threads {} → {}",
    "card": "card {} → {}",
}
# Enough of a hash or a UUID to tell two apart.
_SHOWN_LENGTH = {"code_hash": 8, "card": 12}
_CLOCKS = {"clock_mhz": "clock", "memory_clock_mhz": "memory clock"}
# Clocks move in steps of about 1%, and one step between two readings is usual.
_CLOCK_TOLERANCE = 0.02


def what_changed(before: Sequence[Notes], after: Sequence[Notes]) -> list[str]:
    """Short phrases, such as "registers 96 → 128". A note that either side lacks is no change."""
    phrases = []
    for key, template in _FACTS.items():
        old, new = set(_values(before, key)), set(_values(after, key))
        if old and new and old != new:
            phrases.append(template.format(_listed(old, key), _listed(new, key)))
    for key, name in _CLOCKS.items():
        old_mhz, new_mhz = (median(_values(side, key) or [0]) for side in (before, after))
        if old_mhz and new_mhz and abs(new_mhz / old_mhz - 1) > _CLOCK_TOLERANCE:
            phrases.append(f"{name} {old_mhz:.0f} → {new_mhz:.0f} MHz")
    for key, name in (("throttled", "throttled"), ("other_processes", "another process on the GPU")):
        was, is_now = _mostly(before, key), _mostly(after, key)
        if None not in (was, is_now) and was != is_now:
            phrases.append(f"{name} {'after' if is_now else 'before'} only")
    return phrases


def _values(side: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    return [notes[key] for notes in side if key in notes]


def _listed(values: set[Any], key: str) -> str:
    return " or ".join(str(value)[: _SHOWN_LENGTH.get(key)] for value in sorted(values))


def _mostly(side: Sequence[Notes], key: str) -> bool | None:
    values = _values(side, key)
    return 2 * sum(map(bool, values)) > len(values) if values else None
