"""Problems as plain JSON values. A field at its default is left out, so a new field changes no file."""

from dataclasses import MISSING, fields
from functools import lru_cache
from typing import Any

import msgspec
import orjson

from gpubench.model.gemm import Gemm, GroupedGemm
from gpubench.model.problems import Custom, Memory, Problem, Runtime
from gpubench.store.files import MALFORMED

Json = dict[str, Any]

_KINDS: dict[str, type[Problem]] = {kind.kind: kind for kind in (Gemm, GroupedGemm, Memory, Runtime, Custom)}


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
        kind = _KINDS[stored["kind"]]
        # A field that we do not know may change the work done, and so the rates.
        is_known = stored.keys() <= {field.name for field in fields(kind)}
        return msgspec.convert(stored, kind) if is_known else None
    except MALFORMED:
        return None
