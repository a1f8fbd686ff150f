"""The files that describe the results: benchmarks.json, and each machine's machine.json."""

import json
from collections.abc import Iterable
from pathlib import Path

from gpubench.model.case import benchmark_of
from gpubench.model.machine import Machine
from gpubench.store.asv_file import read_json
from gpubench.store.asv_names import VERSION, asv_name
from gpubench.store.files import MALFORMED, replace_atomically, set_aside, writing
from gpubench.store.journal import Warn
from gpubench.store.records import Json, machine_from, machine_to_json


def read_benchmarks(results_dir: Path, warn: Warn) -> dict[str, Json] | None:
    """By asv's name. None if the file is missing or damaged."""
    path = results_dir / "benchmarks.json"
    try:
        entries = {name: entry for name, entry in read_json(path).items() if name != "version"}
        for entry in entries.values():
            if entry.get("version") == VERSION:
                (_,) = entry["params"]
    except FileNotFoundError:
        return None
    except (OSError, *MALFORMED) as error:
        warn(f"{path}: skipped, since it is damaged ({error}); `gpubench run` or `asv run` writes it again")
        return None
    return entries


def list_benchmarks(
    results_dir: Path, cases: Iterable[str], others: dict[str, Json] | None, warn: Warn
) -> None:
    """Adds our cases and drops none, since asv hides what is not listed. Call with the lock held.

    `others`, if given, replaces the entries that are not ours.
    """
    path = results_dir / "benchmarks.json"
    old = read_benchmarks(results_dir, warn)
    entries = dict(old or {})
    if others is not None:
        entries = others | _ours(entries)
    added: dict[str, list[str]] = {}
    for case in cases:
        added.setdefault(asv_name(case), []).append(case)
    for name, members in added.items():
        listed = entries[name]["params"][0] if entries.get(name, {}).get("version") == VERSION else []
        entries[name] = {
            "code": "",
            "name": name,
            "param_names": ["case"],
            "params": [list(dict.fromkeys([*listed, *map(repr, members)]))],
            "pretty_name": benchmark_of(members[0]),
            "type": "time",
            "unit": "seconds",
            "version": VERSION,
        }
    if entries != old:
        if old is None:
            set_aside(path)
        _write(path, {**entries, "version": 2})


def lists_all(results_dir: Path, cases: Iterable[str], warn: Warn) -> bool:
    entries = _ours(read_benchmarks(results_dir, warn) or {})
    return {text for entry in entries.values() for text in entry["params"][0]}.issuperset(map(repr, cases))


def read_machine(folder: Path, warn: Warn) -> Machine | None:
    """None if the file is missing or damaged."""
    path = folder / "machine.json"
    try:
        stored = read_json(path)
        if not isinstance(stored["machine"], str):
            raise TypeError("the machine has no name")
        if "gpubench" in stored:
            return machine_from(stored["machine"], stored["gpubench"])
        return Machine(stored["machine"], device=str(stored.get("gpu") or ""))
    except FileNotFoundError:
        return None
    except (OSError, *MALFORMED) as error:
        warn(f"{path}: skipped, since it is damaged ({error}); the folder's name is used for the machine")
        return None


def describe_machine(folder: Path, machine: Machine, warn: Warn) -> None:
    """What was measured here outranks what an import says, and keys that asv or the user wrote are kept."""
    path = folder / "machine.json"
    old = read_machine(folder, warn)
    if old and (old == machine or (old.device and not machine.backend)):
        return
    with writing(folder):
        folder.mkdir(exist_ok=True)
    stored = read_json(path) if old else {"machine": machine.name, "version": 1}
    _write(path, stored | {"gpubench": machine_to_json(machine)})


def _ours(entries: dict[str, Json]) -> dict[str, Json]:
    return {name: entry for name, entry in entries.items() if entry.get("version") == VERSION}


def _write(path: Path, document: Json) -> None:
    replace_atomically(path, json.dumps(document, indent=2, sort_keys=True).encode() + b"\n")
