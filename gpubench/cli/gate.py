import shutil
from pathlib import Path
from typing import Any

import click
from platformdirs import user_cache_path

from gpubench.cli import judging, options
from gpubench.cli.console import progress_bar
from gpubench.workflows.comparison.change import GateRequest, line_up
from gpubench.workflows.comparison.gate import Referee
from gpubench.workflows.project import Project


def _interpreter(text: str | None) -> Path | None:
    """Links are not followed: a virtual environment's interpreter is one."""
    if text is None:
        return None
    if found := shutil.which(text) or shutil.which(Path(text, "bin", "python")):
        return Path(found).absolute()
    raise click.BadParameter(f"'{text}' is neither a Python interpreter nor a virtual environment")


@click.command("gate")
@click.argument("base", required=False)
@click.argument("head", required=False)
@options.bench
@judging.threshold
@judging.budget
@judging.all_pairs
@click.option(
    "--accept",
    multiple=True,
    metavar="PATTERN",
    help="Let these cases be slower, larger or removed, as a Perf-Accept trailer does. May be repeated.",
)
@click.option("--base-python", metavar="PATH", help="The interpreter that runs the base.")
@click.option("--head-python", metavar="PATH", help="The interpreter that runs the head.")
@options.gpus
@judging.outputs
@click.pass_context
def command(
    ctx: click.Context,
    /,
    base: str | None,
    head: str | None,
    bench: tuple[str, ...],
    threshold: float | None,
    budget_s: float | None,
    all_pairs: bool,
    accept: tuple[str, ...],
    base_python: str | None,
    head_python: str | None,
    gpus: str | None,
    **wanted: Any,
) -> None:
    """Measure HEAD against its merge base with BASE, and exit with status 1 if it is slower or broken.

    HEAD is by default the working tree, uncommitted edits included. Both sides are measured now, taking
    turns on one card. Nothing is stored, and your checkout is left as it is. With two interpreters and no
    BASE, both sides are the working tree.

    \b
    Examples:
      gpubench gate main
      gpubench gate HEAD --bench gemm.mine --threshold 2%
      gpubench gate origin/main HEAD --markdown comment.md --junit gate.xml
      gpubench gate --head-python /opt/new-triton/bin/python
    """
    if base is None and base_python == head_python:
        raise click.UsageError(
            "name the BASE, such as main; or two different interpreters, with --base-python and --head-python"
        )
    project = Project.find(Path.cwd())
    outputs = judging.Outputs(**wanted)
    pythons = (_interpreter(base_python), _interpreter(head_python))
    request = GateRequest(base=base, head=head, patterns=bench, gpus=gpus, accept=accept, pythons=pythons)
    with progress_bar() as progress, line_up(project, request, progress) as lineup:
        referee = Referee(project, lineup.devices, progress, threshold, budget_s, all_pairs)
        comparison = referee.compare(lineup.base, lineup.head, lineup.work, lineup.change)
    ctx.exit(outputs.deliver(comparison, user_cache_path("gpubench") / "gate.html", project.commit_url))
