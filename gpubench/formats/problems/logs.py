"""Logs with one call per line, as a bench command or a YAML mapping, among any other output.

Commands are parsed as text. Nothing in a log is ever run.
"""

import re
from collections.abc import Iterable, Iterator

from gpubench.formats.problems.bench_options import ALIASES, Program, read_options
from gpubench.formats.problems.bench_yaml import read_line
from gpubench.formats.problems.entries import Entry
from gpubench.formats.problems.groups import Skipped, Tally
from gpubench.model.errors import InputError

Call = tuple[Entry | Skipped, float | None]

# These match lines in lower case.
COMMAND = re.compile(r"(hipblaslt|rocblas)-bench(?:\.exe)?[\"']?(?=\s+-[-a-z]|\s*\\$)([^;|&<>#]*)")
MAPPING = re.compile(r"\s*(-\s*)?\{(?=.*\b(function|rocblas_function|m)[\"']?\s*:)")
_OPTION = re.compile(r"\s--?([a-z]\w*)(?:[\s=]+(?!--?[a-z])(\S+))?")
_BLOCK_ENTRY = re.compile(r"\s*-\s+(function|rocblas_function|m|n|k)\s*:")

_MAX_CACHED_LINES = 20_000
_MAX_STATEMENT_LINES = 200


def read_log(lines: Iterable[str], name: str, tally: Tally) -> None:
    known: dict[str, list[Call]] = {}  # most lines of a log are repeats
    for number, line in _statements(lines):
        calls = known.get(line)
        if calls is None:
            try:
                calls = _read(line, name, number, tally)
                if calls and not line.endswith("\n"):
                    _refuse_cut(line, known)
            except InputError as error:
                place = "" if str(error).startswith(f"{name}:") else f"{name}:{number}: "
                raise InputError(f"{place}{error}") from None
            if calls and len(known) < _MAX_CACHED_LINES and len(line) < 2000:
                known[line] = calls
        for found, count in calls:
            tally.add(found, count)


def is_call(line: str) -> bool:
    lower = line.lower()
    return bool(MAPPING.match(lower) or _commands(lower))


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Joins a command that ends in a backslash, and a mapping that is still open, with the lines below."""
    held: list[str] = []
    number = 0
    for number, line in enumerate(lines, 1):
        if held and (len(held) > _MAX_STATEMENT_LINES or is_call(line)):
            yield number - len(held), "".join(held)
            held = []
        if not held and "\\" not in line and "{" not in line:
            yield number, line
            continue
        continues = line.rstrip().endswith("\\")
        held.append(line.rstrip()[:-1] + " " if continues else line)
        if not continues and ("}" in line or not MAPPING.match(held[0].lower())):
            yield number - len(held) + 1, "".join(held)
            held = []
    if held:
        yield number - len(held) + 1, "".join(held)


def _read(line: str, name: str, number: int, tally: Tally) -> list[Call]:
    lower = line.lower()
    if commands := _commands(lower):
        return [(found, 1) for command in commands if (found := _read_command(*command))]
    if MAPPING.match(lower):
        return read_line(line, name, number, tally)
    if _BLOCK_ENTRY.match(lower):
        raise InputError("this problem is a block among one-line mappings; write them all one way")
    return []


def _commands(lower: str) -> list[tuple[Program, str]]:
    if "-bench" not in lower or lower.lstrip().startswith("#"):
        return []
    return COMMAND.findall(lower.partition(" #")[0])


def _read_command(program: Program, arguments: str) -> Entry | Skipped | None:
    if "'" in arguments or '"' in arguments or "`" in arguments:
        arguments = re.sub("['\"`]", "", arguments)
    pairs = _OPTION.findall(arguments)
    options = dict(pairs)
    for alias in ALIASES.keys() & options.keys():
        options[ALIASES[alias]] = options.pop(alias)
    if "yaml" in options or "data" in options:
        return Skipped(f"{program}-bench --yaml", "its problems are in another file; read that one too")
    if "help" in options or "h" in options or "version" in options:
        return None
    if "grouped_gemm" in options and options["grouped_gemm"] != "0":
        # Its sizes are repeated options, and the first of each would pass for the whole.
        sizes = ("+".join(value for key, value in pairs if ALIASES.get(key, key) == size) for size in "mnk")
        return Skipped("grouped/m={}/n={}/k={}".format(*sizes), "grouped GEMM")
    return read_options(options, program, force_single=True)


def _refuse_cut(line: str, known: Iterable[str]) -> None:
    """A command cut short still parses, with defaults for what it lost. The lines before it tell."""
    words = set(line.split())
    for earlier in known:
        is_start = earlier.startswith(line) and earlier.strip() != line.strip()
        if is_start or ({"-m", "-n", "-k"} <= set(earlier.split()) and "-k" not in words and "gemm" in line):
            raise InputError(
                "the last line seems cut short; remove it, or end it with a newline if it is whole"
            )
