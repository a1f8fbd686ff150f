"""Parameters that multiply out, with Tensile's meaning of forks and groups."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gpubench.model.errors import InputError
from gpubench.model.ranges import lazy_product

Axes = Mapping[str, Collection[Any]]  # the values that each name takes

# In Tensile, a flat list under one of these names is one value.
VECTOR_PARAMETERS = frozenset({"MacroTile", "MatrixInstruction", "ThreadTile", "WorkGroup"})
_MAX_OVERRIDE_SETS = 50_000


@dataclass(frozen=True)
class Forks:
    """A permutation takes one entry of each group, and one value of each name.

    A name that a chosen entry sets replaces the axis of that name, which then does not multiply.
    The later of two groups wins. The first name varies fastest.
    """

    axes: Axes = field(default_factory=dict)
    groups: Sequence[Sequence[Axes]] = ()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for entries in lazy_product([tuple(group) for group in self.groups]):
            axes = dict(self.axes)
            for entry in entries:
                axes.update(entry)
            for values in lazy_product(list(axes.values())):
                yield dict(zip(axes, values, strict=True))

    @cached_property
    def count(self) -> int:
        """Found one group at a time, since the choices of entries alone can number billions."""
        pending = Counter(name for group in self.groups for name in _names(group))
        unset = math.prod(len(values) for name, values in self.axes.items() if name not in pending)
        # Permutations so far, by the names that the later groups have settled.
        counts: Mapping[frozenset[str], int] = {frozenset(): unset}
        for group in reversed(self.groups):
            pending.subtract(_names(group))
            counts = self._with_group(counts, group, {name for name in _names(group) if not pending[name]})
        return sum(counts.values())

    def _with_group(
        self, counts: Mapping[frozenset[str], int], group: Sequence[Axes], last_chance: set[str]
    ) -> Counter[frozenset[str]]:
        if len(counts) > 1 and len(counts) * len(group) > _MAX_OVERRIDE_SETS:
            raise InputError("the groups override one another in too many ways to count; merge some of them")
        result: Counter[frozenset[str]] = Counter()
        for settled, count in counts.items():
            for entry in group:
                names = settled.union(entry)
                chosen = [len(values) for name, values in entry.items() if name not in settled]
                forked = [len(self.axes[name]) for name in last_chance - names if name in self.axes]
                result[names - last_chance] += count * math.prod(chosen + forked)
        return result


def _names(group: Sequence[Axes]) -> set[str]:
    return {name for entry in group for name in entry}
