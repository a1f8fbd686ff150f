"""What a run measured, for a terminal and as JSON."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from gpubench.model.cards import Card
from gpubench.model.machine import Machine
from gpubench.model.metrics import Rates, Summary, rates
from gpubench.model.readings import Outcome, Reading
from gpubench.model.units import format_figure, format_seconds

_REASON_LINES = 12
_CASES_PER_REASON = 5
_REASONS_PER_RANGE = 10


def as_json(outcomes: Sequence[Outcome]) -> dict[str, object]:
    return {
        "commits": [
            {
                "commit": outcome.commit and outcome.commit.hash,
                "machine": outcome.machine.name,
                "device": outcome.machine.device,
                "backend": outcome.machine.backend,
                "skipped": outcome.skipped,
                "cases": [_case_json(reading, outcome.machine.card) for reading in outcome.readings],
            }
            for outcome in outcomes
        ]
    }


def _case_json(reading: Reading, card: Card) -> dict[str, object]:
    return {
        "case": reading.case,
        "status": reading.status,
        "reason": reading.reason or None,
        "verified": reading.verified,
        "method": reading.method,
        "rounds": reading.rounds,
        "time_s": reading.time_s,
        "spread": reading.spread,
        **(asdict(reading.samples) if reading.samples else {field.name: None for field in fields(Summary)}),
        **asdict(_rates(reading, card)),
    }


def as_text(outcomes: Sequence[Outcome]) -> Iterator[RenderableType]:
    for machine in {outcome.machine.name: outcome.machine for outcome in outcomes}.values():
        own = [outcome for outcome in outcomes if outcome.machine.name == machine.name]
        if own[1:]:
            yield Text(f"{len(own)} commits on {_device(machine)}", "bold")
            yield _commit_table(own)
        else:
            commit = own[0].commit
            what = f"{commit.short} {_printable(commit.subject)}" if commit else "The working tree"
            yield Text(f"{what}, on {_device(machine)}", "bold")
            yield from _case_table(own[0])
        yield from _failures(own)


def _device(machine: Machine) -> str:
    return f"the CPU, not a GPU ({machine.name})" if machine.backend == "cpu" else machine.name


def _case_table(outcome: Outcome) -> Iterator[RenderableType]:
    rows = [_cells(reading, outcome.machine.card) for reading in outcome.readings]
    headers = [header for header in rows[0] if any(row[header] for row in rows)] if rows else []
    table = _table(*(_column(header, text=header in ("case", "")) for header in headers))
    for reading, row in zip(outcome.readings, rows, strict=True):
        style = "red" if reading.is_broken else None if reading.time_s else "dim"
        table.add_row(*(Text(row[header]) for header in headers), style=style)
    yield table
    notes = {
        "GB/s": "traffic, which is bytes read plus bytes written, or the bytes that cross a link",
        "copied": "the copy's size alone, in GB/s",
        "spread": "the standard deviation between rounds",
    }
    yield from (Text(f"{header}: {note}", "dim") for header, note in notes.items() if header in headers)
    stored = (
        f"; {outcome.skipped} were finished already (--again measures them anew)" if outcome.skipped else ""
    )
    yield Text(f"{_census(outcome.readings)}{stored}.")


def _cells(reading: Reading, card: Card) -> dict[str, str]:
    rate = _rates(reading, card)
    return {
        "case": _printable(reading.case),
        "time": format_seconds(reading.time_s) if reading.time_s else reading.status,
        "spread": "" if reading.spread is None else f"{reading.spread:.2%}",
        "TFLOP/s": _figure(rate.tflops),
        "GB/s": _figure(rate.gb_per_s),
        "copied": _figure(rate.copied_gb_per_s),
        "of peak": f"{rate.share_of_peak:.1%}" if rate.share_of_peak else "",
        "": "unverified" if reading.time_s and not reading.verified else "",
    }


def _commit_table(outcomes: Sequence[Outcome]) -> Table:
    table = _table(
        Column("commit", no_wrap=True),
        _column("mean change"),
        _column("largest change", text=True),
        _column("cases", text=True),
        Column("subject", max_width=50),
    )
    last: dict[str, Reading] = {}
    for outcome in outcomes:
        ratios = dict(_ratios(outcome.readings, last))
        last |= {reading.case: reading for reading in outcome.readings if reading.time_s}
        largest = max(ratios, key=lambda case: max(ratios[case], 1 / ratios[case]), default=None)
        if largest and round(ratios[largest], 3) == 1:
            largest = None
        cells = (
            outcome.commit.short if outcome.commit else "",
            f"{statistics.geometric_mean(ratios.values()) - 1:+.1%}" if ratios else "",
            f"{ratios[largest] - 1:+.1%} {_printable(largest)}" if largest else "",
            _census(outcome.readings) + (f" ({outcome.skipped} finished already)" if outcome.skipped else ""),
            _printable(outcome.commit.subject) if outcome.commit else "",
        )
        table.add_row(*map(Text, cells), style="red" if any(r.is_broken for r in outcome.readings) else None)
    table.caption = Text(
        "Changes are in time, from the row above; they are raw readings, not verdicts.", "dim"
    )
    return table


def _ratios(readings: Sequence[Reading], last: dict[str, Reading]) -> Iterator[tuple[str, float]]:
    for reading in readings:
        before = last.get(reading.case)
        if reading.time_s and before and before.time_s and before.method == reading.method:
            yield reading.case, reading.time_s / before.time_s


def _failures(outcomes: Sequence[Outcome]) -> Iterator[RenderableType]:
    """Each reason once, with its cases: a build that fails, fails them all."""
    is_range = len(outcomes) > 1
    cases: dict[tuple[str, str], dict[str, None]] = {}
    commits: dict[tuple[str, str], dict[str, None]] = {}
    for outcome in reversed(outcomes):
        for reading in outcome.readings:
            if reading.is_broken or (reading.status != "ok" and not is_range):
                cases.setdefault((reading.status, reading.reason), {})[_printable(reading.case)] = None
                if outcome.commit and is_range:
                    commits.setdefault((reading.status, reading.reason), {})[outcome.commit.short] = None
    shown = list(cases)[: _REASONS_PER_RANGE if is_range else None]
    for status, reason in shown:
        where = f" at {_some(list(commits[status, reason]))}" if is_range else ""
        yield Text.assemble("\n", (f"{status}{where}: ", "bold"), _some(list(cases[status, reason])))
        lines = [_printable(line) for line in reason.splitlines()]
        if (cut := len(lines) - _REASON_LINES) > 1:
            half = _REASON_LINES // 2
            lines[half:-half] = [f"({cut} more lines; --json has them)"]
        yield Text("\n".join(f"  {line}" for line in lines))
    if older := len(cases) - len(shown):
        yield Text(f"\n{older} older failures are left out; `gpubench run COMMIT` shows a commit's.")


def _census(readings: Sequence[Reading]) -> str:
    counts = Counter("unverified" if r.time_s and not r.verified else str(r.status) for r in readings)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def _some(names: Sequence[str]) -> str:
    more = len(names) - _CASES_PER_REASON
    return ", ".join(names[:_CASES_PER_REASON]) + (f" and {more} more" if more > 0 else "")


def _rates(reading: Reading, card: Card) -> Rates:
    return rates(reading.problem, reading.time_s, card) if reading.time_s else Rates(None, None, None, None)


def _figure(value: float | None) -> str:
    return format_figure(value) if value else ""


def _printable(text: str) -> str:
    """Subjects and logs are other people's text, and must not steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def _column(header: str, *, text: bool = False) -> Column:
    return Column(header, overflow="fold") if text else Column(header, justify="right", no_wrap=True)


def _table(*columns: Column) -> Table:
    return Table(*columns, box=None, pad_edge=False, caption_justify="left")
