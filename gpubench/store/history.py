"""Reads a whole results folder into columns."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from gpubench.model.case import benchmark_of
from gpubench.model.machine import Machine
from gpubench.model.results import Commit, Status
from gpubench.store.asv_file import AsvFile, Row
from gpubench.store.asv_names import VERSION
from gpubench.store.files import MALFORMED
from gpubench.store.journal import Warn
from gpubench.store.records import Json, problem_from
from gpubench.store.series import POINT, History, HistorySource, PointContext, Points, StoredCase
from gpubench.store.store import Store

# These differ at every point, and the clocks already tell their effect.
_FLEETING_NOTES = ("power_w", "temperature_c", "extra")
# For a benchmark that benchmarks.json no longer lists, asv's naming rule still gives the unit.
_UNITS_BY_PREFIX = {"time": "seconds", "timeraw": "seconds", "mem": "bytes", "peakmem": "bytes"}
_ASV_REASONS = {
    "crashed": "it failed under asv, which stores no reason",
    "implausible": "the value is infinite",
}
_UNKNOWN = array("f", [math.nan])

_ContextKey = tuple[Status, str, str, bool | None, bytes]  # a PointContext's fields, with the notes as JSON


def read_history(store: Store, machines: list[Machine], warn: Warn) -> History:
    shared = _Shared(store.benchmarks())
    sources = []
    for machine in machines:
        readers: dict[str, _SourceReader] = defaultdict(lambda: _SourceReader(shared))
        for file in store.asv_files(machine.name):
            try:
                readers[file.env].add(file)
            except (*MALFORMED, ArithmeticError) as error:
                warn(f"{file.path}: skipped, since it is damaged ({error}); restore it, or delete it")
        filled = {env: reader for env, reader in sorted(readers.items()) if reader.has_points}
        for env, reader in filled.items():
            name = f"{machine.name} ({env})" if len(filled) > 1 else machine.name
            sources.append(HistorySource(name, machine, env, reader.cases(), reader.points()))
    return History(shared.commits, shared.contexts, sources)


class _Shared:
    """The tables that all sources index into."""

    def __init__(self, benchmarks: dict[str, Json]) -> None:
        self.commits: list[Commit] = []
        self.contexts: list[PointContext] = []
        self._benchmarks = benchmarks
        self._commit_indices: dict[str, int] = {}
        self._context_indices: dict[_ContextKey, int] = {}

    def commit(self, commit: Commit) -> int:
        index = self._commit_indices.setdefault(commit.hash, len(self.commits))
        if index == len(self.commits):
            self.commits.append(commit)
        return index

    def context(self, key: _ContextKey) -> int:
        index = self._context_indices.setdefault(key, len(self.contexts))
        if index == len(self.contexts):
            self.contexts.append(PointContext(*key[:-1], orjson.loads(key[-1])))
        return index

    def unit(self, name: str) -> str:
        prefix = name.rpartition(".")[2].partition("_")[0]
        return str(self._benchmarks.get(name, {}).get("unit") or _UNITS_BY_PREFIX.get(prefix, ""))


class _SourceReader:
    def __init__(self, shared: _Shared) -> None:
        self._shared = shared
        self._cases: list[StoredCase] = []
        self._indices: dict[str, int] = {}
        self._row_indices: dict[tuple[str, ...], array[int]] = {}
        self._described: dict[int, tuple[float, Json]] = {}  # each case's newest problem and weight
        self._files: list[tuple[float, Points]] = []

    @property
    def has_points(self) -> bool:
        return any(len(points) for _, points in self._files)

    def add(self, file: AsvFile) -> None:
        # Typed arrays become numpy's without a look at each item; asv's own columns may hold None.
        cases, contexts, errors = array("i"), array("i"), array("f")
        values: list[float | None] = []
        lows, highs = values.copy(), values.copy()
        setting = orjson.dumps({"extra": {key: str(value) for key, value in file.params.items() if value}})
        for name, row in file.rows.items():
            version, results, indices = row.version, row.column("result"), self._indices_of(name, row)
            cases += indices
            values += results
            lows += row.column("stats_q_25")
            highs += row.column("stats_q_75")
            if version == VERSION and file.details:
                contexts.extend(self._our_contexts(file, row, indices))
                errors.extend(map(_spread_of_rounds, row.column("samples")))
            else:
                contexts += self._asv_contexts(version, results, setting)
                errors += _UNKNOWN * len(indices)
        points = np.empty(len(cases), POINT)
        points["case"], points["context"], points["error"] = cases, contexts, errors
        for name, column in (("value", values), ("low", lows), ("high", highs)):
            points[name] = np.fromiter(column, float, len(column))
        points["value"][np.isinf(points["value"])] = math.nan
        points["commit"] = self._shared.commit(file.commit)
        self._files.append((max((row.started_at for row in file.rows.values()), default=0), points))

    def cases(self) -> list[StoredCase]:
        cases = list(self._cases)
        for index, (_, details) in self._described.items():
            case, problem = cases[index], problem_from(details.get("problem"))
            cases[index] = StoredCase(case.id, case.benchmark, case.unit, problem, details.get("weight"))
        return cases

    def points(self) -> Points:
        """Sorted by case and commit. Frees the files' own arrays."""
        files, self._files = sorted(self._files, key=lambda file: file[0]), []
        points = np.concatenate([points for _, points in files])
        del files
        points = points.take(np.lexsort((points["commit"], points["case"])))
        return _merge_repeats(points, self._shared.contexts)

    def _indices_of(self, name: str, row: Row) -> "array[int]":
        if (indices := self._row_indices.get(row.cases)) is None:
            for case in row.cases:
                if self._indices.setdefault(case, len(self._cases)) == len(self._cases):
                    is_ours = row.version == VERSION
                    described = (
                        (benchmark_of(case), "seconds") if is_ours else (name, self._shared.unit(name))
                    )
                    self._cases.append(StoredCase(case, *described))
            indices = self._row_indices[row.cases] = array("i", map(self._indices.__getitem__, row.cases))
        return indices

    def _our_contexts(self, file: AsvFile, row: Row, indices: Sequence[int]) -> Iterator[int]:
        for case, index, value in zip(row.cases, indices, row.column("result"), strict=True):
            details = file.details.get(case, {})
            get = details.get
            if "problem" in details and file.commit.date >= self._described.get(index, (-math.inf,))[0]:
                self._described[index] = (file.commit.date, details)
            notes = {key: note for key, note in get("notes", {}).items() if key not in _FLEETING_NOTES}
            status = get("status") or _asv_status(value)
            key = (status, get("method", ""), get("reason", ""), get("verified", False), orjson.dumps(notes))
            yield self._shared.context(key)

    def _asv_contexts(self, version: str | None, values: list[Any], setting: bytes) -> "array[int]":
        """To asv, a benchmark's version is what a method is to us."""
        method = f"asv version {version}" if version else "asv"
        with suppress(TypeError):  # a failure
            if math.isfinite(sum(values)):
                return array("i", [self._shared.context(("ok", method, "", None, setting))]) * len(values)
        keys = ((one, method, _ASV_REASONS.get(one, ""), None, setting) for one in map(_asv_status, values))
        return array("i", map(self._shared.context, keys))


def _asv_status(value: float | None) -> Status:
    if value is None:
        return "crashed"
    return "ok" if math.isfinite(value) else "unsupported" if math.isnan(value) else "implausible"


def _spread_of_rounds(times_s: list[float] | None) -> float:
    """For a few normal values, the range is about sqrt(count) standard deviations."""
    if not times_s or len(times_s) < 2:
        return math.nan
    return math.log(max(times_s) / min(times_s)) / math.sqrt(len(times_s))


def _merge_repeats(points: Points, contexts: list[PointContext]) -> Points:
    """A commit that was run again gets the median of its runs, of the latest run's method alone."""
    is_repeat = (points["case"][1:] == points["case"][:-1]) & (points["commit"][1:] == points["commit"][:-1])
    if not is_repeat.any():
        return points
    starts = np.flatnonzero(np.r_[True, ~is_repeat])
    ends = np.r_[starts[1:], len(points)]
    merged: Points = points.take(ends - 1)
    for index in np.flatnonzero(ends - starts > 1):
        runs = points[starts[index] : ends[index]]
        if len(runs := runs[~np.isnan(runs["value"])]):
            methods = np.array([contexts[context].method for context in runs["context"]])
            runs = runs[methods == methods[-1]]
            merged[index] = runs[-1]
            merged["value"][index] = np.median(runs["value"])
            merged["low"][index] = np.fmin(runs["low"], runs["value"]).min()
            merged["high"][index] = np.fmax(runs["high"], runs["value"]).max()
    return merged
