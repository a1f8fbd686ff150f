"""Suites and workload files written from a few lines of text."""

from textwrap import dedent

import pytest

from gpubench.formats.problems.reading import read_problems
from gpubench.model.errors import InputError
from gpubench.suite import load_suite


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(dedent(text).lstrip("\n").encode() if isinstance(text, str) else text)


def suite_of(folder, text):
    """A text without `benchmarks:` gives the keys of one benchmark, named b, from line 3 and column 5."""
    text = dedent(text).lstrip("\n")
    if "benchmarks:" not in text:
        text = "benchmarks:\n  - name: b\n" + "".join(f"    {line}\n" for line in text.splitlines())
    write(folder, {"suite.yaml": text})
    return load_suite(folder / "suite.yaml", folder)


def ids_of(folder, text):
    suite = suite_of(folder, text)
    ids = [case.id for case in suite.cases()]
    assert suite.count() == len(ids) == len(set(ids))
    return ids


def groups_of(folder, text):
    write(folder, {"file": text})
    return read_problems([folder / "file"])


def problems_of(folder, text):
    """The runnable problems' labels, with their calls."""
    return {entry.label: calls for group in groups_of(folder, text) for entry, calls in group.runnable}


def refusal(read, folder, text):
    with pytest.raises(InputError) as caught:
        read(folder, text)
    return str(caught.value).replace(f"{folder}/", "")
