"""The keys in force for one sweep: the suite's defaults, then the benchmark's own, then the sweep's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from gpubench.formats.yaml_loading import Document, KeyPath
from gpubench.model.errors import InputError


@dataclass(frozen=True)
class Layer:
    path: KeyPath
    keys: Mapping[str, Any]

    @property
    def is_default(self) -> bool:
        return tuple(self.path[:1]) == ("defaults",)


@dataclass(frozen=True)
class Layers:
    document: Document
    stack: Sequence[Layer]  # the innermost, which wins, is last

    @cached_property
    def keys(self) -> dict[str, Any]:
        return {key: value for layer in self.stack for key, value in layer.keys.items()}

    @property
    def own(self) -> "Layers":
        """Without the suite's defaults."""
        return Layers(self.document, [layer for layer in self.stack if not layer.is_default])

    def under(self, key: str) -> "Layers":
        """The mapping of that name, merged key by key."""
        layers = [Layer((*layer.path, key), layer.keys[key]) for layer in self.stack if key in layer.keys]
        return Layers(self.document, layers)

    def one_of(self, *alternatives: Sequence[str]) -> "Layers":
        """Keeps the innermost of some sets of keys that exclude one another."""
        for layer in reversed(self.stack):
            given = [keys for keys in alternatives if layer.keys.keys() & set(keys)]
            if len(given) > 1:
                first, second = (next(key for key in keys if key in layer.keys) for keys in given[:2])
                message = f"'{first}' and '{second}' exclude each other; keep one"
                raise self.document.error((*layer.path, second), message, at_key=True)
            if given:
                return self._without({key for keys in alternatives for key in keys} - set(given[0]))
        return self

    def error(self, key: str, message: str, *below: str | int) -> InputError:
        """At the key in force, or at the innermost mapping if none has it."""
        layer = next((layer for layer in reversed(self.stack) if key in layer.keys), self.stack[-1])
        return self.document.error((*layer.path, key, *below), message)

    def inside_checkout(self, key: str, path: str, *below: str | int) -> str:
        """A path that must lead to each commit's own file, in its plain spelling."""
        plain = PurePosixPath(path)
        if plain.is_absolute() or ".." in plain.parts or "\\" in path:
            message = f"'{path}' must be a path from the root of the repository, with '/' and no '..'"
            raise self.error(key, message, *below)
        return str(plain)

    def _without(self, dropped: set[str]) -> "Layers":
        kept = [
            Layer(layer.path, {key: value for key, value in layer.keys.items() if key not in dropped})
            for layer in self.stack
        ]
        return Layers(self.document, kept)
