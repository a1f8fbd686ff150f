"""Checks a suite's YAML against its keys, and words each mistake for the person who made it."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from gpubench.formats.yaml_loading import Document
from gpubench.model.errors import InputError, suggest
from gpubench.suite.keys import SECTIONS, SuiteKeys
from gpubench.suite.lists import FaultWithin
from gpubench.suite.values import describe, expected

_MAX_SHOWN = 10
# Names from other tools, and guesses, that no spelling distance would find.
_MEANT = {
    "a_type": "dtype",
    "batch_count": "batch",
    "common": "params",
    "compute_type": "acc_type",
    "precision": "dtype",
    "shapes": "sizes",
    "size": "bytes",
}


def check(document: Document) -> dict[str, Any]:
    """The suite's keys with their values read. Lists of alternatives become tuples."""
    try:
        checked: dict[str, Any] = _adapter().validate_python(document.data, strict=True)
    except ValidationError as error:
        # A misspelt key also makes the right one missing: the unknown key comes first.
        faults = sorted(error.errors(include_url=False), key=lambda fault: fault["type"] == "missing")
        lines = [str(_explain(document, fault)) for fault in faults[:_MAX_SHOWN]]
        more = [f"and {len(faults) - _MAX_SHOWN} more"] if len(faults) > _MAX_SHOWN else []
        raise InputError("\n".join(lines + more)) from None
    return checked


def json_schema() -> dict[str, Any]:
    schema = _adapter().json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "gpubench suite"}


@cache
def _adapter() -> TypeAdapter[Any]:
    return TypeAdapter(SuiteKeys)


def _explain(document: Document, fault: ErrorDetails) -> InputError:
    path, found = fault["loc"], fault["input"]
    match fault["type"]:
        case "extra_forbidden" | "invalid_key":
            section = next((step for step in reversed(path[:-1]) if isinstance(step, str)), "")
            message = f"unknown key {describe(path[-1])}; {_way_out(str(path[-1]), section)}"
            return document.error(path, message, at_key=True)
        case "missing":
            return document.error(path[:-1], f"the key '{path[-1]}' is missing")
        case "too_short":
            return document.error(path, "the list is empty; give it an entry, or remove it")
        case "list_type":
            return document.error(path, f"{expected('a list', found)}; start each entry with '- '")
        case "value_error":
            cause = fault["ctx"]["error"]
            below = cause.path if isinstance(cause, FaultWithin) else ()
            return document.error((*path, *below), str(cause), at_key=path[-1] == "[key]")
        case _:
            return document.error(path, str(expected("a mapping, such as {key: value}", found)))


def _way_out(key: str, section: str) -> str:
    if _MEANT.get(key) in SECTIONS[section]:
        return f"did you mean '{_MEANT[key]}'?"
    homes = [f"under '{name}'" if name else "at the top" for name, keys in SECTIONS.items() if key in keys]
    nearest = suggest(key, SECTIONS[section])
    if not homes:
        return nearest
    belongs = f"it belongs {' or '.join(homes)}"
    return f"{nearest} Otherwise {belongs}" if nearest.startswith("did") else belongs
