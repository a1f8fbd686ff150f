"""Lists multiplied out into distinct things, counted first and made only as they are asked for."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from gpubench.model.case import format_parameter
from gpubench.model.forks import Forks

T = TypeVar("T")

MAX_STORED = 2_000  # up to here repeats are found before counting; making more would slow loading
_MAX_REMEMBERED = 50_000


def distinct(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[T]:
    """Drops repeats of the items met first. Remembering all of a huge sweep would fill the memory."""
    seen: set[Hashable] = set()
    for item in items:
        if (identity := key(item)) not in seen:
            if len(seen) < _MAX_REMEMBERED:
                seen.add(identity)
            yield item


@dataclass(frozen=True)
class Expansion(Generic[T]):
    forks: Forks
    make: Callable[[dict[str, Any]], T]
    key: Callable[[T], Hashable]  # unlike values can make one thing, such as a default that is spelled out

    def __iter__(self) -> Iterator[T]:
        return iter(self._stored) if self.is_stored else self._made()

    @property
    def is_stored(self) -> bool:
        return self.forks.count <= MAX_STORED

    @property
    def count(self) -> int:
        return len(self._stored) if self.is_stored else self.forks.count

    def pinned(self, pins: Mapping[str, str]) -> "Expansion[T]":
        """Without the values of a pinned name that an id would spell otherwise."""
        axes = self.forks.axes
        kept = {name: _spelled(axes[name], text) for name, text in pins.items() if name in axes}
        return replace(self, forks=Forks({**axes, **kept}, self.forks.groups)) if kept else self

    @cached_property
    def _stored(self) -> tuple[T, ...]:
        return tuple(self._made()) if self.forks.count else ()

    def _made(self) -> Iterator[T]:
        return distinct(map(self.make, self.forks), self.key)


def _spelled(values: Collection[Any], text: str) -> tuple[Any, ...]:
    if isinstance(values, tuple):
        return tuple(value for value in values if format_parameter(value) == text)
    if not re.fullmatch(r"-?\d{1,19}(x\d{1,19})*", text):
        return ()
    numbers = tuple(map(int, text.split("x")))
    value = numbers if len(numbers) > 1 else numbers[0]
    return (value,) if value in values else ()
