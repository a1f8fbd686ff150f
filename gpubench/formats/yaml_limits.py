"""One pass over a YAML text, before anything is built, that refuses what would not fit in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import yaml

MAX_DEPTH = 64
MAX_VALUES = 1_000_000  # in all the documents of a file, with aliases written out


@dataclass(frozen=True)
class RepeatedKey:
    key: str
    line: int
    column: int
    first_line: int


@dataclass
class _Collection:
    anchor: str | None
    values_before: int
    key_lines: dict[str, int] | None  # None in a list
    items: int = 0
    depth: int = 1


@dataclass
class _Survey:
    values: int = 0
    open: list[_Collection] = field(default_factory=list)
    anchors: dict[str | None, tuple[int, int]] = field(default_factory=dict)  # values and depth
    repeated: list[RepeatedKey] = field(default_factory=list)

    def see(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._note_key(event)
            self.values += 1
            self._finish(event.anchor, 1, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.open.append(_Collection(event.anchor, self.values, {} if is_mapping else None))
            self.values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self.open.pop()
            self._finish(closed.anchor, self.values - closed.values_before, closed.depth)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _refusal(event, f"the alias '*{event.anchor}' has no finished anchor above it")
            values, depth = self.anchors[event.anchor]
            self.values += values
            self._finish(None, values, depth)
        if self.open and len(self.open) + self.open[-1].depth - 1 > MAX_DEPTH:
            raise _refusal(event, f"nested more than {MAX_DEPTH} levels deep")
        if self.values > MAX_VALUES:
            raise _refusal(
                event, f"more than {MAX_VALUES:,} values, with aliases written out; split the file"
            )

    def _finish(self, anchor: str | None, values: int, depth: int) -> None:
        self.anchors[anchor] = values, depth
        if self.open:
            parent = self.open[-1]
            parent.items += 1
            parent.depth = max(parent.depth, depth + 1)

    def _note_key(self, event: yaml.ScalarEvent) -> None:
        parent = self.open[-1] if self.open else None
        if parent and parent.key_lines is not None and parent.items % 2 == 0 and event.start_mark:
            line, column = event.start_mark.line + 1, event.start_mark.column + 1
            if event.value in parent.key_lines and event.value != "<<":
                self.repeated.append(RepeatedKey(event.value, line, column, parent.key_lines[event.value]))
            parent.key_lines[event.value] = line


def check_limits(events: Iterable[yaml.Event]) -> list[RepeatedKey]:
    """Raises a YAML error past a limit. Returns the repeated keys, which loading would hide."""
    survey = _Survey()
    for event in events:
        survey.see(event)
    return survey.repeated


def _refusal(event: yaml.Event, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
