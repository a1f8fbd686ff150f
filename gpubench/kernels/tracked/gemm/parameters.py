"""Reading a case's parameters. A value that cannot be used makes the case unsupported, with the reason."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import gpubench

T = TypeVar("T")

_COMMON = ("UNIT", "TILE_M", "TILE_N", "TILE_K", "WAVES_M", "WAVES_N", "STAGES", "REDUCTION")


class Parameters:
    def __init__(self, given: Mapping[str, Any], own_names: Sequence[str]) -> None:
        known = (*_COMMON, *own_names)
        for name in given:
            if name not in known:
                raise gpubench.Unsupported(f"unknown parameter {name}; use {', '.join(known)}")
        self._given = given

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def choice(self, name: str, choices: Sequence[T], default: T, where: str = "") -> T:
        value = self._given.get(name, default)
        if value not in choices:
            raise gpubench.Unsupported(f"{name} is {value!r}; use {', '.join(map(str, choices))}{where}")
        return choices[choices.index(value)]

    def power_of_two(self, name: str, least: int, most: int, default: int) -> int:
        powers = [2**i for i in range(most.bit_length()) if 2**i >= least]
        return self.choice(name, powers, default, " with this unit and these waves")

    def count(self, name: str, least: int, default: int) -> int:
        value = self._given.get(name, default)
        if type(value) is not int or value < least:
            raise gpubench.Unsupported(f"{name} is {value!r}; use a whole number, {least} or more")
        return value

    def reduction(self) -> str:
        return self.choice("REDUCTION", ("linear", "tree", "atomic"), "linear")
