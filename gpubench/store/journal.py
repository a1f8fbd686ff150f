"""What one writer measured at one commit, a line at a time. docs/stored-format.md has the format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import get_args

import orjson

from gpubench.model.machine import Machine
from gpubench.model.results import Commit, Measurement, Status
from gpubench.store import records
from gpubench.store.files import MALFORMED
from gpubench.store.records import Json

VERSION = 1
_STATUSES = get_args(Status)
# Which status speaks for several rounds. A failure sticks; a case that could not run and later did has run.
_PRECEDENCE = ("wrong", "implausible", "crashed", "timeout", "build_failed", "ok", "unsupported", "absent")

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Entry:
    id: str  # unique in the world, so an entry that arrives twice counts once
    case: str
    measurement: Measurement | None  # one round or one failure
    replaces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Journal:
    path: Path
    commit: Commit
    machine: Machine
    entries: list[Entry]
    size_bytes: int | None  # None if a line was skipped


def header_line(machine: Machine, commit: Commit) -> bytes:
    described = {"name": machine.name, **records.machine_to_json(machine)}
    return _line({"gpubench_journal": VERSION, "commit": asdict(commit), "machine": described})


def entry_line(entry: Entry) -> bytes:
    stored: Json = {"id": entry.id, "case": entry.case, "replaces": entry.replaces}
    if result := entry.measurement:
        stored |= {
            "status": result.status,
            "reason": result.reason.encode(errors="replace").decode(),  # it may quote any program's output
            "problem": result.problem and records.problem_to_json(result.problem),
            "weight": result.weight,
            "round": result.rounds and records.round_to_json(result.rounds[0]),
        }
    return _line({key: value for key, value in stored.items() if value not in (None, "", ())})


def single_rounds(measurement: Measurement) -> Iterator[Measurement]:
    """As many measurements as the journal needs lines."""
    for rounds in [(one,) for one in measurement.rounds] or [()]:
        yield replace(measurement, rounds=rounds)


def read_journal(path: Path, warn: Warn) -> Journal | None:
    """Whatever can be read. The rest is named in a warning."""
    try:
        content = path.read_bytes()
        first, *lines = content.split(b"\n")
        header = orjson.loads(first)
        if (version := header["gpubench_journal"]) > VERSION:
            warn(f"{path}: skipped, since it has format {version} and we read {VERSION}; upgrade gpubench")
            return None
        commit = records.commit_from(header["commit"])
        machine = records.machine_from(header["machine"]["name"], header["machine"])
    except OSError as error:
        warn(f"{path}: skipped: {error.strerror}")
        return None
    except MALFORMED:
        warn(f"{path}:1: skipped, since this is not a journal's first line; restore the file, or delete it")
        return None
    entries, damaged = [], []
    for number, line in enumerate(lines, 2):
        try:
            if line.strip():
                entries.append(_entry_from(orjson.loads(line)))
        except MALFORMED:
            damaged.append(number)
    if damaged:
        others = f" and {len(damaged) - 1} more" if damaged[1:] else ""
        warn(
            f"{path}:{damaged[0]}: skipped a cut or damaged line{others}, and used the rest; "
            "delete the line to end this warning"
        )
    return Journal(path, commit, machine, entries, None if damaged else len(content))


def live_entries(journals: Iterable[Journal]) -> dict[str, list[Entry]]:
    """By case, each entry once, less those replaced. A forgotten case has an empty list."""
    entries = {entry.id: entry for journal in journals for entry in journal.entries}
    replaced = {old for entry in entries.values() for old in entry.replaces}
    by_case: dict[str, list[Entry]] = {entry.case: [] for entry in entries.values()}
    for entry in entries.values():
        if entry.measurement and entry.id not in replaced:
            by_case[entry.case].append(entry)
    return by_case


def measured(journals: Iterable[Journal]) -> dict[str, Measurement | None]:
    """None for a case that was forgotten."""
    return {
        case: combine([entry.measurement for entry in entries if entry.measurement]) if entries else None
        for case, entries in live_entries(journals).items()
    }


def combine(parts: list[Measurement]) -> Measurement:
    """One case's results, oldest first, as one. Of unlike methods only the newest is kept."""
    status = min((part.status for part in parts), key=_PRECEDENCE.index)
    latest = next(part for part in reversed(parts) if part.status == status)
    if status != "ok":
        return latest
    rounds = sorted((one for part in parts for one in part.rounds), key=lambda one: one.started_at)
    return replace(latest, rounds=tuple(one for one in rounds if one.method == rounds[-1].method))


def _entry_from(stored: Json) -> Entry:
    case, measurement = stored["case"], None
    if not isinstance(case, str) or not isinstance(stored["id"], str):
        raise TypeError
    if "status" in stored:
        if stored["status"] not in _STATUSES:
            raise ValueError
        rounds = (records.round_from(stored["round"]),) if "round" in stored else ()
        problem = records.problem_from(stored.get("problem"))
        reason = str(stored.get("reason", ""))
        measurement = Measurement(case, problem, stored["status"], reason, rounds, stored.get("weight"))
    return Entry(stored["id"], case, measurement, tuple(map(str, stored.get("replaces", ()))))


def _line(stored: Json) -> bytes:
    return orjson.dumps(stored, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
