from pathlib import Path
from typing import Any

import click
from platformdirs import user_cache_path

from gpubench.cli import judging, options
from gpubench.cli.console import progress_bar
from gpubench.workflows.comparison.gate import Gate, cards_and_work, merge_base
from gpubench.workflows.project import Project


@click.command("gate")
@click.argument("base")
@click.argument("head", required=False)
@options.bench
@judging.threshold
@judging.budget
@options.gpus
@judging.outputs
@click.pass_context
def command(
    ctx: click.Context,
    /,
    base: str,
    head: str | None,
    bench: tuple[str, ...],
    threshold: float | None,
    budget_s: float,
    gpus: str | None,
    **wanted: Any,
) -> None:
    """Measure HEAD against its merge base with BASE, and exit with status 1 if it is slower or broken.

    HEAD is by default the working tree, uncommitted edits included. Both sides are measured now, taking
    turns on one card. Nothing is stored, and your checkout is left as it is.

    \b
    Examples:
      gpubench gate main
      gpubench gate HEAD --bench gemm.mine --threshold 2%
      gpubench gate origin/main HEAD --markdown comment.md --junit gate.xml
    """
    project = Project.find(Path.cwd())
    old, new = merge_base(project, base, head)
    project = project.comparing(old, new)
    outputs = judging.Outputs(**wanted)
    with progress_bar() as progress, cards_and_work(project, bench, gpus, progress) as (devices, work):
        comparison = Gate(project, devices, threshold, budget_s, progress).compare(old, new, work)
    ctx.exit(outputs.deliver(comparison, user_cache_path("gpubench") / "gate.html", project.commit_url))
