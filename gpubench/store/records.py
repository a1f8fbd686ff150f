"""Records as plain JSON values. A field at its default is left out, so new fields change no file."""

from dataclasses import MISSING, asdict, fields
from functools import lru_cache
from typing import Any

import orjson

from gpubench.model.cards import Card
from gpubench.model.gemm import Gemm, GroupedGemm
from gpubench.model.machine import Machine
from gpubench.model.problems import Custom, Memory, Problem, Runtime
from gpubench.model.results import Commit, Round
from gpubench.store.files import MALFORMED

Json = dict[str, Any]


def problem_to_json(problem: Problem) -> Json:
    if isinstance(problem, GroupedGemm):
        return {"kind": problem.kind, "members": [problem_to_json(member) for member in problem.members]}
    values = ((field, getattr(problem, field.name)) for field in fields(problem))
    given = {
        field.name: value for field, value in values if field.default is MISSING or value != field.default
    }
    return {"kind": problem.kind, **given}


def problem_from(stored: Json | None) -> Problem | None:
    """None also for a kind or field that a later release added: the times stay usable, without rates."""
    return _decode_problem(orjson.dumps(stored)) if stored else None


@lru_cache(maxsize=1 << 14)
def _decode_problem(text: bytes) -> Problem | None:
    stored = orjson.loads(text)
    try:
        if stored["kind"] == "grouped_gemm":
            return GroupedGemm(tuple(Gemm(**member) for member in stored["members"]))
        if stored["kind"] == "custom":
            return Custom(**stored | {"sizes": tuple((name, size) for name, size in stored.get("sizes", ()))})
        problem: Problem = {"gemm": Gemm, "memory": Memory, "runtime": Runtime}[stored["kind"]](**stored)
    except MALFORMED:
        return None
    return problem


def round_to_json(round_: Round) -> Json:
    return {field.name: getattr(round_, field.name) for field in fields(round_)}


def round_from(stored: Json) -> Round:
    return Round(
        tuple(stored["samples_s"]),
        str(stored["method"]),
        int(stored["launches"]),
        bool(stored["verified"]),
        float(stored["started_at"]),
        stored["notes"].copy(),
    )


def commit_from(stored: Json) -> Commit:
    return Commit(str(stored["hash"]), float(stored["date"]), str(stored["subject"]), str(stored["author"]))


def machine_to_json(machine: Machine) -> Json:
    card = asdict(machine.card) | {"flops_per_s": dict(machine.card.flops_per_s)}
    return {"backend": machine.backend, "device": machine.device, "card": card}


def machine_from(name: str, stored: Json) -> Machine:
    card = stored["card"]
    peaks = Card(card["cache_bytes"], card["bytes_per_s"], dict(card["flops_per_s"]))
    return Machine(name, stored["backend"], stored["device"], peaks)
