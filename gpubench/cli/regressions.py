from typing import Unpack

import click

from gpubench.cli import history_options, options
from gpubench.cli.console import console, print_json
from gpubench.cli.exit_status import ExitStatus
from gpubench.report.findings import findings_json, findings_text


@click.command("regressions")
@click.option(
    "--all", "everything", is_flag=True, help="Add improvements, and recovered and acknowledged steps."
)
@history_options.since
@history_options.selection
@options.as_json
def command(
    everything: bool, since: str | None, as_json: bool, **chosen: Unpack[history_options.Selection]
) -> None:
    """List the open regressions in the history: which commit, which cases, how much, and what else changed.

    Exits with 1 while a regression or a failure is open. A suspect, which has too few results after it to
    be sure, is listed but does not count.

    \b
    Example:
      gpubench regressions --since v1.0
    """
    _, review = history_options.reviewed(chosen, since)
    if as_json:
        print_json(findings_json(review, everything))
    else:
        console().print(findings_text(review, everything), soft_wrap=True)
    if any(finding.state == "open" for finding in review.findings):
        raise SystemExit(ExitStatus.REGRESSED)
