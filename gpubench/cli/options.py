"""Options that several verbs share, so that each is spelled and explained once."""

from pathlib import Path

import click

bench = click.option(
    "--bench",
    "-b",
    multiple=True,
    metavar="PATTERN",
    help="Only cases whose id is, or matches, this regular expression. May be repeated.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
results = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The results folder.  [default: the one that asv.conf.json names]",
)
machine = click.option(
    "--machine",
    envvar="GPUBENCH_MACHINE",
    metavar="NAME",
    help="The machine that results are filed under. When measuring, the device's model is appended.",
)
gpus = click.option(
    "--gpus",
    metavar="LIST",
    help="Split the cases among these cards: 'all', or indices such as 0,2.  [default: the first]",
)


def two_ends(first: str, second: str | None) -> tuple[str, str]:
    """Two revisions, or one range as `run` takes it."""
    if second is not None:
        return first, second
    start, dots, end = first.partition("..")
    if not dots or end.startswith("."):
        raise click.UsageError(f"'{first}' is not enough; give two revisions, or a range with two dots: A..B")
    return start or "HEAD", end or "HEAD"
