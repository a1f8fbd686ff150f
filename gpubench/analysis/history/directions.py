"""Whether more of a unit is better or worse. A unit that we do not know is never judged by a guess."""

import re
from dataclasses import dataclass
from typing import Literal

from gpubench.store.series import StoredCase

Better = Literal["lower", "higher"]

_TIME = r"(?:[mµμun]?s|(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?|cycles?)"
_SIZE = r"(?:[kmgt]i?b|(?:kilo|mega|giga)?bytes?|b)"
_PER = r"\s*(?:/|\bper\b)\s*"
_PATTERNS: dict[Better, re.Pattern[str]] = {
    "lower": re.compile(rf"{_TIME}(?:{_PER}.+)?|{_SIZE}"),
    "higher": re.compile(rf".+{_PER}{_TIME}|[kmgtp]?flops|[kmg]?hz|[kmgt]?bps|fps|qps|iops"),
}


@dataclass(frozen=True)
class Directions:
    """What the user says, by unit or by benchmark. It outranks what we know."""

    lower: tuple[str, ...] = ()
    higher: tuple[str, ...] = ()

    def of(self, case: StoredCase) -> Better | None:
        for name in (case.benchmark, case.unit):
            if name in self.lower or name in self.higher:
                return "lower" if name in self.lower else "higher"
        unit = case.unit.strip().lower()
        return next((better for better, pattern in _PATTERNS.items() if pattern.fullmatch(unit)), None)
