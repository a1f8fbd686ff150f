"""Recognises a workload's file by its content."""

from collections.abc import Sequence
from pathlib import Path

from gpubench.formats.problems.groups import Group
from gpubench.model.errors import InputError


def read_problems(paths: Sequence[Path]) -> list[Group]:
    raise InputError(f"{paths[0]}: problems cannot be read from a file yet")
