"""Checks a suite's YAML against its keys, and describes the same keys as a JSON Schema."""

from typing import Any

from gpubench.formats.yaml_loading import Document
from gpubench.model.errors import InputError
from gpubench.suite.keys import DEFINITIONS, WHOLE_FILE
from gpubench.suite.nesting import Faults


def check(document: Document) -> dict[str, Any]:
    """The suite's keys with their values read. Lists become tuples."""
    try:
        checked: dict[str, Any] = WHOLE_FILE.read(document.data)
    except Faults as error:
        lines = (document.error(path, message, at_key=at_key) for path, message, at_key in error.faults)
        raise InputError("\n".join(map(str, lines))) from None
    except InputError as error:
        raise document.error((), str(error)) from None
    return checked


def json_schema() -> dict[str, Any]:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "gpubench suite"}
    return {**header, **WHOLE_FILE.schema, "definitions": DEFINITIONS}
