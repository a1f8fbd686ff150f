"""`gpubench doctor`: which device was found, what is missing, and whether the device works."""

import textwrap
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from gpubench.cli import options
from gpubench.cli.console import print_json, progress_bar
from gpubench.cli.exit_status import ExitStatus
from gpubench.model.units import format_seconds
from gpubench.workflows.doctor import CheckOutcome, Diagnosis, diagnose


@click.command("doctor")
@click.option(
    "--selftest",
    is_flag=True,
    help="Also run about 60 small verified cases on the device, and print a report to paste into a bug.",
)
@options.as_json
@click.pass_context
def command(context: click.Context, selftest: bool, as_json: bool) -> None:
    """Say which device was found and what is missing.

    Exits with 3 if something stops cases from being measured, and with 1 if only the self-test fails.

    \b
    Example:
      gpubench doctor --selftest
    """
    with progress_bar() as progress:
        diagnosis = diagnose(Path.cwd(), progress, run_selftest=selftest)
    if as_json:
        remarks = [asdict(remark) for remark in diagnosis.remarks]
        print_json({"findings": remarks, "checks": [_as_json(outcome) for outcome in diagnosis.outcomes]})
    else:
        _print(diagnosis)
    if any(remark.state == "problem" for remark in diagnosis.remarks):
        context.exit(ExitStatus.CANNOT_MEASURE)
    if not all(outcome.passed for outcome in diagnosis.outcomes):
        context.exit(ExitStatus.REGRESSED)


def _as_json(outcome: CheckOutcome) -> dict[str, object]:
    found = outcome.measurement
    return {
        "case": found.case,
        "passed": outcome.passed,
        "status": found.status,
        "reason": found.reason,
        "time_s": outcome.time_s,
    }


def _print(diagnosis: Diagnosis) -> None:
    for remark in diagnosis.remarks:
        _row(remark.state, f"{remark.topic:<14}", remark.text)
    if not diagnosis.outcomes:
        return
    click.echo()
    words = [_word(outcome) for outcome in diagnosis.outcomes]
    for word, outcome in zip(words, diagnosis.outcomes, strict=True):
        found = outcome.measurement
        time = f"  {format_seconds(outcome.time_s)}" if outcome.time_s else ""
        reason = f"\n{found.status}: {found.reason}" if found.reason else ""
        _row(word, "", f"{found.case}{time}{reason}")
    counts = Counter(words)
    click.echo(
        f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} not for this device."
    )


def _word(outcome: CheckOutcome) -> str:
    if not outcome.passed:
        return "FAILED"
    return "ok" if outcome.measurement.status == "ok" else "skipped"


def _row(word: str, label: str, text: str) -> None:
    head = f"{word:<9}{label}"
    click.echo(head + textwrap.indent(text, " " * len(head)).lstrip())
