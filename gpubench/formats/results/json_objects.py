"""JSON objects in a text: alone, back to back, or among a program's other output."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from gpubench.formats.results.fields import Fields, Key
from gpubench.formats.results.records import ResultSource
from gpubench.formats.yaml_loading import load_document
from gpubench.model.errors import InputError

_START = re.compile(r'\{\s*(?:"[^"]|"?\Z)')


def read_objects(source: ResultSource) -> Iterator[Fields | str]:
    """Each outermost object, and the text between them."""
    position = 0
    while found := _START.search(source.text, position):
        yield source.text[position : found.start()]
        data, position = _decode(source, found.start())
        yield Fields(data, partial(_locate, source, found.start(), position))
    yield source.text[position:]


def _decode(source: ResultSource, start: int) -> tuple[object, int]:
    try:
        return json.JSONDecoder().raw_decode(source.text, start)
    except json.JSONDecodeError as error:
        is_cut = "\n" not in source.text[error.pos :].rstrip()
        raise InputError(
            f"{source.name}:{error.lineno}:{error.colno}: invalid JSON: {error.msg.removesuffix(' at')}"
            + ("; the file may be cut" if is_cut else "; mend it, or save the tool's output again")
        ) from None
    except RecursionError:
        fault = "is nested too deeply"
    except ValueError:
        fault = "holds a number of thousands of digits"
    raise InputError(f"{source.name}:{_line(source, start)}: this JSON {fault} to be a benchmark's result")


def _locate(source: ResultSource, start: int, end: int, path: Sequence[Key], message: str) -> InputError:
    """JSON is YAML, and the YAML parser knows the line of each value."""
    line = _line(source, start)
    padded = "\n" * (line - 1) + source.text[start:end]
    try:
        return load_document(padded, source.name, allow_repeated_keys=True).error(path, message)
    except InputError:  # past YAML's limits
        return InputError(f"{source.name}:{line}: {'.'.join(map(str, path))}: {message}")


def _line(source: ResultSource, position: int) -> int:
    return source.text.count("\n", 0, position) + 1
