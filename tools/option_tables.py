"""Rewrites the verbs' part of docs/command-line.md from the commands: `python -m tools.option_tables`."""

import re
from pathlib import Path

import click

from gpubench.cli.main import VERBS, main

PAGE = Path(__file__).parents[1] / "docs/command-line.md"
MARK = "<!-- The rest is written by `python -m tools.option_tables`. -->\n"


def updated_page():
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(map(_section, VERBS))


def _section(verb):
    command = main.get_command(click.Context(main), verb)
    context = click.Context(command)
    usage = " ".join(["gpubench", verb, *command.collect_usage_pieces(context)])
    options = [param for param in command.params if isinstance(param, click.Option)]
    rows = [_row(*record) for option in options if (record := option.get_help_record(context))]
    table = "\n| Option | Meaning |\n|---|---|\n" + "".join(rows) if rows else ""
    return f"\n### {verb}\n\n`{usage}`\n\n{VERBS[verb]}\n{table}"


def _row(spelling, meaning):
    meaning = re.sub(r"(\d+)<=x<=(\d+)", r"from \1 to \2", re.sub(r"x>=(\d+)", r"at least \1", meaning))
    meaning = re.sub(r"\[(.*)\]$", lambda note: f"{note[1][0].upper()}{note[1][1:]}.", meaning)
    cells = (f"`{spelling}`", " ".join(meaning.split()))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PAGE.write_text(updated_page())
