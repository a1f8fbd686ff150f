"""What `--bench` means: a case's exact id, or else a regular expression to find in ids."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gpubench.model.case import Case, benchmark_of
from gpubench.model.patterns import bad_pattern
from gpubench.suite.benchmark import Benchmark

MAX_CASES = 100_000  # in one run
MAX_SEARCHED = 500_000  # ids made in order to choose a run's cases

_PIN = re.compile(r"(?<![^/])(\w+)=(-?\w+(?:\.\d+)?)(?![^/$])")
_SIZE = re.compile(r"(?<![^/])(\d+)x(\d+)x(\d+)(?![^/$])")
_RESPELLED = ("alpha", "beta", "pitch")  # an id does not spell these as a parameter


@dataclass(frozen=True)
class Selector:
    text: str
    regex: str  # finds the same ids
    exact: bool = False

    def matches(self, case_id: str) -> bool:
        return case_id == self.text if self.exact else re.search(self.regex, case_id) is not None

    def scope(self, benchmark: Benchmark, names: Collection[str]) -> Benchmark | None:
        """The part of a benchmark that is worth searching."""
        if self.exact and benchmark_of(self.text) != benchmark.name:
            return None
        if benchmark.count <= MAX_CASES:
            return benchmark
        # A huge sweep takes hours to search, so the pattern's plain parts are read as what they appear to be.
        if benchmark.name not in self.targets(names):
            return None
        return benchmark.pinned(_pins(self.text))

    def takes_all_of(self, name: str) -> bool:
        looks_ahead = re.search(r"[$(]|\\[A-Za-z]", self.text)
        return not looks_ahead and self.matches(name + "/")

    def targets(self, names: Collection[str]) -> set[str]:
        """The benchmarks that the pattern appears to mean, for where ids cannot be searched."""
        return set().union(*(_targets(branch.partition("/")[0], names) for branch in self.text.split("|")))


def selectors(
    patterns: Sequence[str], benchmarks: Sequence[Benchmark], commands: Collection[str]
) -> list[Selector]:
    """`commands` names the benchmarks whose ids are not known yet."""
    owners = {benchmark.name: benchmark for benchmark in benchmarks}
    ids: dict[str, set[str]] = {}
    found = []
    for text in patterns:
        if (owner := owners.get(benchmark_of(text))) and owner.count > MAX_CASES:
            narrowed = owner.pinned(_pins(text))
            exact = narrowed.count <= MAX_CASES and any(case.id == text for case in narrowed.cases())
        else:
            if owner and owner.name not in ids:
                ids[owner.name] = {case.id for case in owner.cases()}
            exact = text in ids.get(benchmark_of(text), ())
        found.append(Selector(text, _regex(text, exact, benchmark_of(text) in commands), exact))
    return found


def scopes(benchmark: Benchmark, chosen: Sequence[Selector], names: Collection[str]) -> list[Benchmark]:
    """The parts of a benchmark to search for all the patterns."""
    parts = [part for selector in chosen if (part := selector.scope(benchmark, names))]
    return [benchmark] if not chosen or any(part is benchmark for part in parts) else parts


def matching(benchmark: Benchmark, chosen: Sequence[Selector]) -> Iterator[Case]:
    exact = {selector.text for selector in chosen if selector.exact}
    searches = [selector for selector in chosen if not selector.exact]
    for case in benchmark.cases():
        if not chosen or case.id in exact or any(selector.matches(case.id) for selector in searches):
            yield case


def _regex(text: str, exact: bool, may_be_exact: bool) -> str:
    literal = rf"^{re.escape(text)}\Z"
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        if exact or may_be_exact:
            return literal
        raise bad_pattern(text, error) from None
    return literal if exact else f"{text}|{literal}" if may_be_exact else text


def _targets(lead: str, names: Collection[str]) -> list[str]:
    """The names that hold the pattern's start, or else that begin as it does, or else all of them."""
    with suppress(re.error):
        if holding := [name for name in names if re.search(lead, name)]:
            return holding
    start = re.match(r"\^?((?:[\w.](?![*+?{]))*)", lead.replace("\\.", "."))
    return [name for name in names if start and name.startswith(start[1])] or list(names)


def _pins(text: str) -> dict[str, str]:
    if re.search(r"[|(]", text):
        return {}
    pins = {name: value for name, value in _PIN.findall(text) if name not in _RESPELLED}
    if size := _SIZE.search(text):
        pins |= {"sizes": size[0], **dict(zip("mnk", size.groups(), strict=True))}
    return pins
