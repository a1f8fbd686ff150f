"""Command lines of hipblaslt-bench and rocblas-bench. They are parsed as text, and never run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from gpubench.formats.problems.bench_options import (
    ALIASES,
    KEYS,
    SIZES,
    Program,
    Routine,
    read_options,
    routine_of,
)
from gpubench.formats.problems.entries import Entry
from gpubench.formats.problems.groups import Skipped

_COMMAND = re.compile(r"(hipblaslt|rocblas)-bench(?:\.exe)?[\"']?(?=\s+-[-a-z]|\s*\\$)([^;|&<>#]*)")
_OPTION = re.compile(r"\s--?([a-z]\w*)(?:\s+(?!--?[a-z])(\S+))?")
_GLUE = re.compile(r"['\"`=]|(?<=\s-[mnk])(?=\d)")  # quotes, --lda=64 and -m64
_MAX_REMEMBERED = 2_000


def find_commands(line: str) -> list[tuple[Program, str]]:
    """Each program on a line, with its arguments in lower case."""
    lower = line.lower()
    if "-bench" not in lower or lower.lstrip().startswith("#"):
        return []
    return _COMMAND.findall(lower.partition(" #")[0])


def read_command(program: Program, arguments: str) -> Entry | Skipped | None:
    pairs = _pairs(arguments)
    options = dict(pairs)
    if "yaml" in options or "data" in options:
        return Skipped(f"{program}-bench --yaml", "its problems are in another file; read that one too")
    if options.keys() & {"h", "help", "version"}:
        return None
    if options.get("grouped_gemm", "0") != "0":
        # Its sizes are repeated options, and one of each would pass for the whole.
        sizes = ("+".join(value for key, value in pairs if key == size) for size in "mnk")
        return Skipped("grouped/m={}/n={}/k={}".format(*sizes), "grouped GEMM")
    return read_options(options, program, force_single=True)


def _pairs(arguments: str) -> list[tuple[str, str]]:
    return [(ALIASES.get(key, key), value) for key, value in _OPTION.findall(_GLUE.sub(" ", arguments))]


@dataclass(frozen=True)
class _Stencil:
    fixed: Callable[[Sequence[str]], tuple[str, ...]]  # picks the words that decide the routine
    sizes: Callable[[Sequence[str]], tuple[str, ...]]  # from the words followed by the default sizes
    routines: dict[tuple[str, ...], Routine] = field(default_factory=dict)


class Stencils:
    """Reads a command by position where it differs from an earlier one only in its sizes.

    A library writes all its lines from one template, and this is several times quicker than parsing each.
    """

    def __init__(self) -> None:
        self._stencils: dict[tuple[bytes, int], _Stencil] = {}
        self._defaults = list(SIZES.values())
        self._room = _MAX_REMEMBERED

    def read(self, line: str) -> Entry | None:
        words = line.split()
        stencil = self._stencils.get((without_digits(line), len(words)))
        if stencil and (routine := stencil.routines.get(stencil.fixed(words))):
            try:
                return routine.entry(stencil.sizes(words + self._defaults), force_single=True)
            except ValueError:  # the parser will say what is wrong
                return None
        return None

    def learn(self, line: str, program: Program, arguments: str) -> None:
        """Takes a line whose one command gave an Entry."""
        is_plain = line.lower().endswith(arguments) and not _GLUE.search(arguments)
        if not self._room or not is_plain or not (routine := routine_of(dict(_pairs(arguments)), program)):
            return
        self._room -= 1
        words = line.split()
        key = (without_digits(line), len(words))
        stencil = self._stencils.setdefault(key, _stencil(words, len(words) - len(arguments.split())))
        stencil.routines[stencil.fixed(words)] = routine


def without_digits(line: str) -> bytes:
    return line.encode().translate(None, b"0123456789")


def _stencil(words: Sequence[str], start: int) -> _Stencil:
    sizes = {key: len(words) + index for index, key in enumerate(SIZES)}
    fixed = [start, start]  # with fewer than two, itemgetter would give no tuple
    for at in range(start, len(words)):
        if pair := _pairs(" " + words[at]):
            key = pair[0][0]
            fixed += [at, at + 1] if key in KEYS - SIZES.keys() and at + 1 < len(words) else [at]
            if key in sizes:
                sizes[key] = at + 1
    return _Stencil(itemgetter(*fixed), itemgetter(*sizes.values()))
