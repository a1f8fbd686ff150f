"""Our own JSON, which loses nothing: a commit's results, a comparison or a tuning run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

from gpubench.formats.results.fields import Fields
from gpubench.formats.results.records import Item, Judgement, Record, ResultSet, Side
from gpubench.model.cards import Card
from gpubench.model.gemm import Gemm, GroupedGemm
from gpubench.model.machine import Machine
from gpubench.model.problems import Custom, Memory, Runtime
from gpubench.model.results import Commit, Measurement, Notes, Round, Status

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION_KEY = "gpubench_export"
_VERSION = 1
_PROBLEMS = {kind.kind: kind for kind in (Gemm, GroupedGemm, Memory, Runtime, Custom)}
_ROUND_TYPES = {name: kind for name, kind in get_type_hints(Round).items() if name != "notes"}
_NOTE_TYPES = get_type_hints(Notes)


def write_json(sets: Sequence[ResultSet], judgements: Sequence[Judgement] = (), **more: object) -> str:
    """`more` are further keys for the top level, which reading ignores."""
    cases = {"cases": list(map(asdict, judgements))} if judgements else {}
    document = {VERSION_KEY: _VERSION, **more, **cases, "sets": list(map(asdict, sets))}
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def read(document: Fields) -> Iterator[Item]:
    if document.integer(VERSION_KEY) != _VERSION:
        raise document.error(VERSION_KEY, "written by a later release; upgrade gpubench")
    cases = document.child("cases", optional=True)
    for index in cases.data:
        yield checked(cases, index, Judgement)
    for result_set in document.child("sets").children():
        machine, commit = (
            checked(result_set, "machine", Machine | None),
            checked(result_set, "commit", Commit | None),
        )
        for measurement in result_set.child("measurements").children():
            yield Record(
                read_measurement(measurement),
                machine=machine,
                card=machine.card if machine else Card(),
                commit=commit,
                side=checked(result_set, "side", Side | None),
            )


def read_measurement(fields: Fields) -> Measurement:
    problem = None
    if "problem" in fields:
        kind = fields.child("problem").text("kind")
        if kind not in _PROBLEMS:
            raise fields.error("problem", f"unknown kind '{kind}'; upgrade gpubench")
        problem = checked(fields, "problem", _PROBLEMS[kind])
    rounds = tuple(map(_read_round, fields.child("rounds", optional=True).children()))
    status, reason = checked(fields, "status", Status), checked(fields, "reason", str | None)
    if (status == "ok") != bool(rounds):
        raise fields.error("status", f"'{status}' with {len(rounds)} rounds; only 'ok' has any, and it must")
    weight = checked(fields, "weight", float | None)
    return Measurement(fields.text("case"), problem, status, reason or "", rounds, weight)


def checked(fields: Fields, key: str | int, kind: Any) -> Any:
    """A value as one of our types."""
    try:
        return _adapter(kind).validate_python(fields.value(key) if key in fields else fields.data.get(key))
    except ValueError as error:
        first = error.errors()[0]  # type: ignore[attr-defined]
        where = ".".join(map(str, first["loc"]))
        raise fields.error(key, f"{where}: {first['msg']}".removeprefix(": ")) from None


def _read_round(fields: Fields) -> Round:
    notes = fields.child("notes", optional=True)
    values: Mapping[str, Any] = {
        **{name: checked(fields, name, kind) for name, kind in _ROUND_TYPES.items()},
        "notes": {
            name: checked(notes, name, _NOTE_TYPES[name]) for name in notes.data if name in _NOTE_TYPES
        },
    }
    try:
        return Round(**values)
    except ValueError as error:
        raise fields.error("samples_s", str(error)) from None


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import ConfigDict, TypeAdapter

    is_record = hasattr(kind, "__dataclass_fields__")
    return TypeAdapter(kind, config=None if is_record else ConfigDict(allow_inf_nan=False))
