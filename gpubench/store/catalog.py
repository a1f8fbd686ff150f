"""The files that describe the results: benchmarks.json, and each machine's machine.json."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from gpubench.model.case import benchmark_of
from gpubench.model.errors import InputError
from gpubench.model.machine import Machine
from gpubench.store.asv_file import read_json
from gpubench.store.asv_names import VERSION, asv_name
from gpubench.store.files import MALFORMED, describe, replace_atomically, set_aside, writing
from gpubench.store.journal import Warn
from gpubench.store.records import Json


def read_benchmarks(results_dir: Path, warn: Warn) -> dict[str, Json] | None:
    """By asv's name. None if the file is missing or damaged."""
    path = results_dir / "benchmarks.json"
    try:
        stored = msgspec.convert(read_json(path), Json)
        stored.pop("version", None)
        entries = msgspec.convert(stored, dict[str, Json])
        for entry in _ours(entries).values():
            msgspec.convert(entry["params"], tuple[list[str]])
    except FileNotFoundError:
        return None
    except (OSError, *MALFORMED) as error:
        warn(f"{path}: skipped, since it is damaged ({describe(error)}); the next run writes it again")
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
        stored = msgspec.convert(read_json(path), Json)
        described = stored.get("gpubench", {"device": str(stored.get("gpu") or "")})
        return msgspec.convert({**described, "name": stored["machine"]}, Machine)
    except FileNotFoundError:
        return None
    except (OSError, *MALFORMED) as error:
        warn(f"{path}: skipped, since it is damaged ({describe(error)}); the folder's name is used instead")
        return None


def describe_machine(folder: Path, machine: Machine, warn: Warn) -> None:
    """What was measured here outranks what an import says, and keys that asv or the user wrote are kept."""
    path = folder / "machine.json"
    old = read_machine(folder, warn)
    if old and old.name != machine.name:
        raise InputError(
            f"{path} is for the machine '{old.name}', not '{machine.name}'; "
            "rename the folder, or correct the name in that file"
        )
    if old and (old == machine or (old.device and not machine.backend)):
        return
    with writing(folder):
        folder.mkdir(exist_ok=True)
    described = {key: value for key, value in msgspec.to_builtins(machine).items() if key != "name"}
    stored = read_json(path) if old else {"machine": machine.name, "version": 1}
    _write(path, stored | {"gpubench": described})


def _ours(entries: dict[str, Json]) -> dict[str, Json]:
    return {name: entry for name, entry in entries.items() if entry.get("version") == VERSION}


def _write(path: Path, document: Json) -> None:
    replace_atomically(path, json.dumps(document, indent=2, sort_keys=True).encode() + b"\n")
