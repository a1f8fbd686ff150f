"""Reading asv's result files, formats 1 and 2, as columns: a history has millions of values."""

import json
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from gpubench.model.results import Commit, Measurement, Notes, Round
from gpubench.store.asv_names import VERSION, case_ids
from gpubench.store.records import Json, problem_from

SUMMARY_VERSION = 1


@dataclass(frozen=True, slots=True)
class Row:
    """One benchmark at one commit."""

    cases: tuple[str, ...]
    stored: Json  # by asv's column names

    @property
    def version(self) -> str | None:
        version = self.stored.get("version")
        return None if version is None else str(version)

    @property
    def started_at(self) -> float:
        """In seconds since the epoch, or 0."""
        return float(self.stored.get("started_at") or 0) / 1000

    def column(self, name: str) -> list[Any]:
        """One value per case. In `result`, None is a failure and NaN a skip."""
        return self.stored.get(name) or [None] * len(self.cases)


@dataclass(frozen=True)
class AsvFile:
    path: Path
    commit: Commit
    machine: str
    env: str
    rows: dict[str, Row]
    details: dict[str, Json]  # of our cases: status, reason, problem, weight, method, verified, notes
    journals: dict[str, int]  # the names and sizes of those that it was built from

    @classmethod
    def read(cls, path: Path) -> "AsvFile":
        return cls.parse(path, read_json(path))

    @classmethod
    def parse(cls, path: Path, document: Json) -> "AsvFile":
        if document["version"] not in (1, 2):
            raise ValueError(f"it has asv's format {document['version']}, and we read 1 and 2")
        rows = dict(_rows(document) if document["version"] == 2 else _format_1_rows(document))
        summary = document.get("gpubench", {})
        if summary.get("version") != SUMMARY_VERSION:
            summary = {}
        date = document["date"] / 1000
        return cls(
            path,
            Commit(str(document["commit_hash"]), date, summary.get("subject", ""), summary.get("author", "")),
            document["params"].get("machine", ""),
            document.get("env_name") or path.stem.partition("-")[2],
            {name: _checked_row(name, stored) for name, stored in rows.items()},
            summary.get("cases", {}),
            summary.get("journals", {}),
        )

    def measurements(self, timed: Container[str]) -> Iterator[Measurement]:
        """Of our rows and of the benchmarks in `timed`, for when there is no journal."""
        for name, row in self.rows.items():
            if row.version == VERSION or name in timed:
                for case, value, samples in zip(
                    row.cases, row.column("result"), row.column("samples"), strict=True
                ):
                    yield self._measurement(case, value, samples, row)

    def _measurement(
        self, case: str, value: float | None, samples: list[float] | None, row: Row
    ) -> Measurement:
        details = self.details.get(case, {})
        problem, weight = problem_from(details.get("problem")), details.get("weight")
        if value is None or not 0 < value < math.inf:
            status, reason = _without_time(value)
            return Measurement(
                case, problem, details.get("status", status), details.get("reason", reason), (), weight
            )
        samples = samples if samples and all(0 < sample < math.inf for sample in samples) else [value]
        # We keep one sample per round; asv keeps raw ones, with no boundary between rounds.
        groups = [(sample,) for sample in samples] if details else [tuple(samples)]
        method = details.get("method", f"asv/{self.env}/{row.version}")
        notes: Notes = details.get("notes", {})
        rounds = (
            Round(group, method, 1, details.get("verified", False), row.started_at, notes) for group in groups
        )
        return Measurement(case, problem, "ok", "", tuple(rounds), weight)


def read_json(path: Path) -> Any:
    content = path.read_bytes()
    # asv writes NaN and Infinity, which the faster parser refuses.
    return json.loads(content) if b"NaN" in content or b"Infinity" in content else orjson.loads(content)


def _without_time(value: float | None) -> tuple[str, str]:
    if value is None:
        return "crashed", "it failed under asv, which stores no reason"
    if math.isnan(value):
        return "unsupported", "asv skipped it"
    return "implausible", f"asv stored a time of {value} s"


def _checked_row(name: str, stored: Json) -> Row:
    params = stored.get("params") or ()
    values = stored.get("result")
    count = math.prod(map(len, params))
    if count > 1_000_000 or (values and len(values) != count):
        raise ValueError(f"{name} has {len(values or ())} results for {count} cases")
    if values and not {*map(type, values)} <= {float, int, bool, type(None)}:
        raise ValueError(f"{name} has a result that is not a number")
    return Row(case_ids(name, tuple(map(tuple, params)), stored.get("version") == VERSION), stored)


def _rows(document: Json) -> Iterator[tuple[str, Json]]:
    columns = document["result_columns"]
    for name, values in document["results"].items():
        yield name, dict(zip(columns, values, strict=False))  # trailing nulls are cut


def _format_1_rows(document: Json) -> Iterator[tuple[str, Json]]:
    for name, value in document["results"].items():
        given = value if isinstance(value, dict) else {"result": value}
        result, stats = (_listed(given.get(key)) for key in ("result", "stats"))
        yield (
            name,
            {
                "result": result,
                "params": given.get("params"),
                "version": document.get("benchmark_version", {}).get(name),
                "started_at": document.get("started_at", {}).get(name),
                "stats_q_25": stats and [one and one.get("q_25") for one in stats],
                "stats_q_75": stats and [one and one.get("q_75") for one in stats],
            },
        )


def _listed(value: Any) -> list[Any] | None:
    return value if value is None or isinstance(value, list) else [value]
