from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from gpubench.cli import judging, options
from gpubench.model.errors import InputError
from gpubench.workflows.comparison.compare import compare_commits
from gpubench.workflows.project import Project


@click.command("compare")
@click.argument("base")
@click.argument("head", required=False, metavar="HEAD")
@options.bench
@judging.threshold
@options.machine
@options.results
@judging.outputs
@click.pass_context
def command(
    ctx: click.Context,
    /,
    base: str,
    head: str | None,
    bench: tuple[str, ...],
    threshold: float | None,
    machine: str | None,
    results: Path | None,
    **wanted: Any,
) -> None:
    """Compare the stored results of two commits, and exit with status 1 if HEAD is slower or broken.

    It measures nothing. It prints a table, and writes one self-contained page under reports/.

    \b
    Examples:
      gpubench compare HEAD~1 HEAD
      gpubench compare v1.0..main --bench f16 --html release.html
    """
    base, head = options.two_ends(base, head)
    project = Project.find(Path.cwd(), results)
    comparison = compare_commits(project, base, head, machine, bench, threshold)
    page = project.reports_dir / f"compare-{comparison.base.short}-{comparison.head.short}.html"
    commit_url = None
    with suppress(InputError):  # stored results can be read with no repository
        commit_url = project.commit_url
    ctx.exit(judging.Outputs(**wanted).deliver(comparison, page, commit_url))
