"""Recognises result files by their content."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from gpubench.formats.results import (
    bench_log,
    ck,
    google_benchmark,
    hip_tests,
    miopen,
    nvbench,
    own_json,
    pytest_benchmark,
    rocroller,
    rocroller_csv,
    tidy_csv,
)
from gpubench.formats.results.fields import Fields
from gpubench.formats.results.json_objects import read_objects
from gpubench.formats.results.records import Item, Notice, Record, ResultSource
from gpubench.formats.text import display_name, read_text
from gpubench.model.errors import InputError
from gpubench.model.results import Commit

_KNOWN_FORMATS = (
    "the results of hipblaslt-bench, rocblas-bench, rocRoller, Composable Kernel, hip-tests, MIOpen, "
    "nvbench, Google Benchmark, pytest-benchmark and gpubench"
)

_Readers = Mapping[Callable[[ResultSource], Iterable[Item]], Sequence[str]]

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # from a terminal or a CI log
_ROCROLLER_COMMIT = "git-commit.txt"
_ROCROLLER_COMPANIONS = re.compile(r"(git-commit|timestamp|machine-specs)\.txt|(gemm|codegen)-\d+\.log")


def read_source(source: ResultSource) -> list[Item]:
    """Empty if the text is in no format that we know."""
    # Our own files may quote another tool's output, as the reason for a failure.
    if items := _read_with(_OWN_READERS, source):
        return items
    return _read_with(_READERS, replace(source, text=_COLOUR.sub("", source.text).replace("\xa0", " ")))


def read_paths(paths: Sequence[Path], precision: str | None = None) -> list[Item]:
    """Files, folders and standard input. A file that comes twice, or a copy of it, is read once."""
    items: list[Item] = []
    seen = set()
    for path in paths:
        in_folder = path.is_dir()
        found = list(_read_folder(path, precision)) if in_folder else [_read_file(path, precision)]
        if not any(not isinstance(item, Notice) or not in_folder for _, read in found for item in read):
            raise InputError(
                f"{display_name(path)}: no results found. gpubench reads {_KNOWN_FORMATS}; "
                "for a list of problems with no times, use `gpubench list --from`"
            )
        for identity, read in found:
            if identity not in seen:
                seen.add(identity)
                items += read
    return items


def _read_with(readers: _Readers, source: ResultSource) -> list[Item]:
    lowered = source.text.lower()
    likely = [read for read, hints in readers.items() if any(hint in lowered for hint in hints)]
    return [item for read in likely for item in read(source)]


def _read_file(path: Path, precision: str | None) -> tuple[object, list[Item]]:
    source = ResultSource(display_name(path), read_text(path), precision)
    items, commit = read_source(source), None
    if items and rocroller.MARKER.search(source.text) and (path.parent / _ROCROLLER_COMMIT).is_file():
        named = re.search(r"\b[0-9a-f]{7,64}\b", read_text(path.parent / _ROCROLLER_COMMIT))
        commit = Commit(named[0], 0) if named and str(path) != "-" else None
        items = [replace(item, commit=commit) if isinstance(item, Record) else item for item in items]
    return (sha256(source.text.encode()).digest(), commit), items


def _read_folder(folder: Path, precision: str | None) -> Iterator[tuple[object, list[Item]]]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and not _ROCROLLER_COMPANIONS.fullmatch(path.name):
            identity, items = (path, []) if _is_binary(path) else _read_file(path, precision)
            yield (
                identity,
                items or [Notice(f"{path}: not UTF-8 text with results that gpubench knows; left out")],
            )


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(1 << 16)


def _read_json(source: ResultSource) -> Iterator[Item]:
    for document in read_objects(source):
        if isinstance(document, Fields):
            if own_json.VERSION_KEY in document:
                yield from own_json.read(document)
            elif isinstance(document.data.get("benchmarks"), list):
                yield from _reader_of(document.child("benchmarks").children())(document)


def _reader_of(benchmarks: list[Fields]) -> Callable[[Fields], Iterable[Item]]:
    """Three tools call their list `benchmarks`."""
    for key, read in (
        ("stats", pytest_benchmark.read),
        ("states", nvbench.read),
        ("time_unit", google_benchmark.read),
    ):
        if any(key in benchmark for benchmark in benchmarks):
            return read
    return lambda _: ()


# A reader finds nothing in another format's text. The words only spare it a pass over a long log.
_OWN_READERS: _Readers = {
    _read_json: [f'"{own_json.VERSION_KEY}"'],
    tidy_csv.read: ["rounds_json", "rounds json"],
}
_READERS: _Readers = {
    _read_json: ['"benchmarks"', '"machine_info"', '"context"', '"meta"', '"devices"'],
    bench_log.read: ["gflops", "gb/s"],
    rocroller.read: ["resulttype", "gemmv0", "kernelexecute"],
    rocroller_csv.read: ["rocroller"],
    ck.read_csv: ["latency"],
    ck.read_json: ['"problem"', "skip kernel"],
    hip_tests.read: ["average time", "performance_"],
    miopen.read: ["kernelandtestinfo", "kernel and test info"],
}
