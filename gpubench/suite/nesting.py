"""Lists and mappings of values. Reading one gathers all the mistakes in it, each with its key path."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from gpubench.model.errors import InputError
from gpubench.suite.values import Value, expected

Read = Callable[[Any], Any]
Keys = Mapping[str, tuple[Value, str]]  # with the description that editors show

MAX_FAULTS = 10


class Fault(NamedTuple):
    path: tuple[Any, ...]
    message: str
    at_key: bool = False


class Faults(InputError):
    def __init__(self, *faults: Fault) -> None:
        super().__init__(faults[0].message)
        self.faults = faults


def read_parts(parts: Iterable[tuple[Any, Read, Any]]) -> tuple[Any, ...]:
    """Each part is a key or an index, its reader, and what was found there."""
    results, faults = [], []
    for step, read, found in parts:
        try:
            results.append(read(found))
        except InputError as error:
            below = error.faults if isinstance(error, Faults) else [Fault((), str(error))]
            faults += [fault._replace(path=(step, *fault.path)) for fault in below]
            if len(faults) >= MAX_FAULTS:
                break
    if faults:
        raise Faults(*faults[:MAX_FAULTS])
    return tuple(results)


def read_at(step: Any, read: Read, found: Any) -> Any:
    return read_parts([(step, read, found)])[0]


def list_of(item: Value, **limits: int) -> Value:
    def read(found: Any) -> tuple[Any, ...]:
        if not isinstance(found, list):
            raise expected("a list, in [ ] or with '- ' before each entry", found)
        if not found:
            raise InputError("the list is empty; give it a value, or remove the key")
        return read_parts((index, item.read, entry) for index, entry in enumerate(found))

    return Value(read, {"type": "array", "items": item.schema, "minItems": 1, **limits})


def mapping_of(key: Value, item: Value) -> Value:
    """A mapping whose keys the user chooses."""

    def read_pair(name: Any, found: Any) -> tuple[Any, Any]:
        try:
            name = key.read(name)
        except InputError as error:
            raise Faults(Fault((), str(error), at_key=True)) from None
        return name, item.read(found)

    schema = {"type": "object", "propertyNames": key.schema, "additionalProperties": item.schema}
    return Value(partial(_read_mapping, read_pair), schema)


def section(keys: Keys, way_out: Callable[[str], str], required: str = "") -> Value:
    """A mapping with some of these keys and no others. They come back in the order of `keys`."""

    def read_pair(name: Any, found: Any) -> tuple[Any, Any]:
        if name not in keys:
            raise Faults(Fault((), f"unknown key '{name}'; {way_out(str(name))}", at_key=True))
        return name, keys[name][0].read(found)

    def read(found: Any) -> dict[str, Any]:
        given = _read_mapping(read_pair, found)
        if required and required not in given:
            raise InputError(f"the key '{required}' is missing")
        return {name: given[name] for name in keys if name in given}

    properties = {name: {"description": text, **value.schema} for name, (value, text) in keys.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Value(read, schema | {"required": [required]} if required else schema)


def _read_mapping(read_pair: Callable[[Any, Any], tuple[Any, Any]], found: Any) -> dict[Any, Any]:
    if not isinstance(found, dict):
        raise expected("a mapping, such as {key: value}", found)
    return dict(read_parts((name, partial(read_pair, name), value) for name, value in found.items()))
