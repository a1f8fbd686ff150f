"""The values of a suite file that are lists: alternatives, ranges, sizes, vectors and argument lists."""

import re
import shlex
from collections.abc import Callable, Collection
from typing import Any

from gpubench.formats.yaml_loading import KeyPath
from gpubench.model.errors import InputError
from gpubench.model.ranges import Joined, SizeRange, Steps, parse_steps
from gpubench.suite import values
from gpubench.suite.values import Value, expected

_MAX_STORED_SIZES = 50_000
_SIZE = values.whole(1)
_STEPS_SCHEMA = {"type": "array", "items": {"type": "integer"}, "minItems": 1, "maxItems": 4}


class FaultWithin(InputError):
    """A mistake further down than the key that pydantic is reading."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def many(item: Value) -> Value:
    """One value, or a list of alternatives."""

    def read(found: Any) -> tuple[Any, ...]:
        return _read_each(item.read, found) if isinstance(found, list) else (item.read(found),)

    return Value(read, {"anyOf": [item.schema, _list_schema(item.schema)]})


def swept(item: Value) -> Value:
    """One value, a list of alternatives, or `{range: ...}`."""
    listed = many(item)

    def read(found: Any) -> Collection[Any]:
        if not isinstance(found, dict):
            return listed.read(found)  # type: ignore[no-any-return]
        steps: Steps = _read_range(parse_steps, found)
        _within("range", item.read, steps.first)
        return steps

    return Value(read, {"anyOf": [*listed.schema["anyOf"], _range_schema(_STEPS_SCHEMA)]})


def _within(step: str | int, read: Callable[[Any], Any], found: Any) -> Any:
    try:
        return read(found)
    except InputError as error:
        below = error.path if isinstance(error, FaultWithin) else ()
        raise FaultWithin((step, *below), str(error)) from None


def _read_each(read: Callable[[Any], Any], found: list[Any]) -> tuple[Any, ...]:
    if not found:
        raise InputError("the list is empty; give it a value, or remove the key")
    return tuple(_within(index, read, entry) for index, entry in enumerate(found))


def _read_range(read: Callable[[Any], Any], found: dict[Any, Any]) -> Any:
    if list(found) != ["range"]:
        keys = ", ".join(map(str, found)) or "none"
        raise InputError(f"a mapping here has the one key 'range', as in {{range: [...]}}; found {keys}")
    return _within("range", read, found["range"])


def _read_size_range(found: Any) -> SizeRange:
    if not isinstance(found, list) or not 1 <= len(found) <= 3:
        raise expected(
            "a range each for m, n and k, such as [[64, 256], 0, [1024]]; batch has its own key", found
        )
    for index, descriptor in enumerate(found):
        if type(descriptor) is not int:
            _within(index, _SIZE.read, _within(index, parse_steps, descriptor).first)
    return SizeRange([*found, 0, 0][:3])


def _read_size(found: Any) -> Collection[tuple[int, ...]]:
    if isinstance(found, dict):
        return _read_range(_read_size_range, found)  # type: ignore[no-any-return]
    if isinstance(found, str) and re.fullmatch(r"\d{1,18}x\d{1,18}x\d{1,18}", found):
        found = [int(size) for size in found.split("x")]
    if not isinstance(found, list):
        raise expected("[m, n, k] or {range: [...]}", found)
    if len(found) != 3:
        raise InputError(
            f"a size is [m, n, k], and this list has {len(found)} entries; batch has its own key"
        )
    return (_read_each(_SIZE.read, found),)


def _read_sizes(found: Any) -> Collection[tuple[int, ...]]:
    is_one = not isinstance(found, list) or (found and all(type(entry) is int for entry in found))
    parts = (_read_size(found),) if is_one else _read_each(_read_size, found)
    sizes = Joined(parts)
    return tuple(dict.fromkeys(sizes)) if len(sizes) <= _MAX_STORED_SIZES else sizes


def _read_parameter_value(found: Any) -> Any:
    return _read_each(values.SCALAR.read, found) if isinstance(found, list) else values.SCALAR.read(found)


def _read_extent(found: Any) -> int | str:
    if not isinstance(found, str):
        return _SIZE.read(found)  # type: ignore[no-any-return]
    if not re.fullmatch(r"\w+( *\* *\w+)*", found):
        raise expected("a number, a parameter's name, or a product such as WAVES*64", found)
    return found


def _read_extents(found: Any) -> tuple[int | str, ...]:
    extents = _read_each(_read_extent, found if isinstance(found, list) else [found])
    if len(extents) > 3:
        raise InputError(f"there are at most 3 dimensions, found {len(extents)}")
    return extents


def _read_argument(found: Any) -> str:
    if found is None or isinstance(found, dict | list) or "\0" in str(found):
        raise expected("an argument; put it in quotes", found)
    return str(found)


def _read_argv(found: Any) -> tuple[str, ...]:
    if not isinstance(found, list | str):
        raise expected("a program and its arguments, such as [make, -j8]", found)
    if isinstance(found, str):
        if re.search(r"[|&;<>$`\n]", found):
            raise InputError('this runs with no shell; for one, write [sh, -c, "the whole line"]')
        try:
            found = shlex.split(found)
        except ValueError as error:
            raise InputError(f"{str(error).lower()}; write a list, such as [make, -j8]") from None
    return _read_each(_read_argument, found)


def _read_kernels(found: Any) -> str | tuple[str, ...] | dict[str, str]:
    if isinstance(found, dict) and found:
        return {
            _within(label, values.LABEL.read, label): _within(label, values.TEXT.read, kernel)
            for label, kernel in found.items()
        }
    return _read_each(values.TEXT.read, found) if isinstance(found, list) else values.TEXT.read(found)


def _list_schema(item: Any, **limits: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1, **limits}


def _range_schema(descriptor: Any) -> dict[str, Any]:
    properties = {"range": descriptor}
    return {"type": "object", "properties": properties, "required": ["range"], "additionalProperties": False}


_SIZE_SCHEMAS = [
    _list_schema(_SIZE.schema, minItems=3, maxItems=3),
    {"type": "string", "pattern": "^[0-9]+x[0-9]+x[0-9]+$"},
    _range_schema(_list_schema({"anyOf": [_STEPS_SCHEMA, {"enum": [0, 1, 2]}]}, maxItems=3)),
]
_EXTENT_SCHEMA = {"type": ["integer", "string"], "minimum": 1}
_TEXTS_SCHEMA = {"type": ["string", "array", "object"], "items": {"type": "string"}, "minItems": 1}

ARGV = Value(
    _read_argv, _list_schema({"type": ["string", "number", "boolean"]}) | {"type": ["array", "string"]}
)
EXTENTS = Value(_read_extents, {"anyOf": [_EXTENT_SCHEMA, _list_schema(_EXTENT_SCHEMA, maxItems=3)]})
KERNELS = Value(_read_kernels, _TEXTS_SCHEMA | {"additionalProperties": {"type": "string"}})
PARAMETER = swept(
    Value(_read_parameter_value, {"anyOf": [values.SCALAR.schema, _list_schema(values.SCALAR.schema)]})
)
SIZES = Value(_read_sizes, {"anyOf": [*_SIZE_SCHEMAS, _list_schema({"anyOf": _SIZE_SCHEMAS})]})
