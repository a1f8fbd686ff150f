"""What a run measured, for a terminal and as JSON."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import msgspec
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from gpubench.model.datasheets import Datasheet
from gpubench.model.machine import Machine
from gpubench.model.metrics import Rates, Summary, rates
from gpubench.model.outcomes.readings import Reading, RunOutcome
from gpubench.model.succession import predecessors
from gpubench.model.trace import PARTIAL, Operation
from gpubench.model.units import format_figure, format_value
from gpubench.model.wording import abridged, printable, some
from gpubench.report.table import Table

_Row = tuple[dict[str, str], str]  # cells by header, and a style

_LEGEND = {
    "spread": "the standard deviation between rounds",
    "GB/s": "traffic, which is bytes read plus bytes written, or the bytes that cross a link",
    "copied": "the copy's size alone, in GB/s",
    "memory": "the most that one call allocates",
    "host": "the host's time for one call",
    "speed-up": "the baseline's time / this time",
    "change": "from the last measured commit; a raw reading, not a verdict",
    "new code": "the cases whose device code differs from the commit above",
    "mean change": "of the times, from the commit above; a raw reading, not a verdict",
}
_TEXT_COLUMNS = ("commit", "subject", "cases", "case", "largest change")
_SUBJECT_CELLS = 40
_CASES_PER_REASON = 5
_REASONS_PER_RANGE = 10


def as_json(outcomes: Sequence[RunOutcome]) -> dict[str, object]:
    return {
        "commits": [
            {
                "commit": outcome.commit and outcome.commit.hash,
                "machine": outcome.machine.name,
                "device": outcome.machine.device,
                "backend": outcome.machine.backend,
                "reused": outcome.skipped,
                "cases": [_case_json(reading, outcome.machine.card) for reading in outcome.readings],
            }
            for outcome in outcomes
        ]
    }


def _case_json(reading: Reading, card: Datasheet) -> dict[str, object]:
    return {
        "case": reading.case,
        "status": reading.status,
        "reason": reading.reason or None,
        "mishap": reading.mishap,
        "verified": reading.verified,
        "method": reading.method,
        "rounds": reading.rounds,
        "time_s": reading.time_s,
        "value": reading.value,
        "unit": reading.unit or "seconds",
        "spread": reading.spread,
        **(asdict(reading.samples) if reading.samples else {field.name: None for field in fields(Summary)}),
        **asdict(_rates(reading, card)),
        "peak_bytes": reading.peak_bytes,
        "host_s": reading.host_s,
        "baseline_s": reading.baseline_s,
        "launches": None if reading.launches is None else list(map(_launch_json, reading.launches)),
        "launch_gaps": reading.launch_gaps,
    }


def _launch_json(operation: Operation) -> dict[str, object]:
    return msgspec.structs.asdict(operation) | {"attributes": dict(operation.attributes)}


def as_text(outcomes: Sequence[RunOutcome]) -> Iterator[Text]:
    """Lines. Case ids come last in them and are never cut, so that they can be copied into --bench."""
    for machine in {outcome.machine.name: outcome.machine for outcome in outcomes}.values():
        own = [outcome for outcome in outcomes if outcome.machine.name == machine.name]
        readings, commit = [reading for outcome in own for reading in outcome.readings], own[0].commit
        if own[1:]:
            yield Text(f"{len(own)} commits, on {_device(machine)}", "bold")
            yield from _table(list(_commit_rows(own)))
        else:
            what = f"{commit.short} {printable(commit.subject)}" if commit else "The working tree"
            yield Text(f"{what}, on {_device(machine)}", "bold")
            yield from _table([_case_row(reading, own[0]) for reading in readings])
        skipped = sum(outcome.skipped for outcome in own)
        earlier = f"; {skipped} finished already (--again measures them anew)" if skipped else ""
        yield Text(f"{_census(readings) or 'No case'}{earlier}.")
        yield from _failures(own)


def _device(machine: Machine) -> str:
    return f"the CPU, not a GPU ({machine.name})" if machine.backend == "cpu" else machine.name


def _case_row(reading: Reading, outcome: RunOutcome) -> _Row:
    rate, time_s = _rates(reading, outcome.machine.card), reading.time_s
    commit, before_s = outcome.earlier.get(reading.case, (None, 0.0))
    cells = {
        "time": reading.status
        if reading.value is None
        else printable(format_value(reading.value, reading.unit)),
        "change": f"{time_s / before_s - 1:+z.1%} from {commit.short}" if commit and time_s else "",
        "spread": "" if reading.spread is None else f"{reading.spread:.2%}",
        "TFLOP/s": _figure(rate.tflops),
        "GB/s": _figure(rate.gb_per_s),
        "copied": _figure(rate.copied_gb_per_s),
        "of peak": f"{rate.share_of_peak:.1%}" if rate.share_of_peak else "",
        "memory": "" if reading.peak_bytes is None else f"{reading.peak_bytes / 2**20:,.1f} MiB",
        "host": format_value(reading.host_s, None)
        if reading.host_s and outcome.machine.backend != "cpu"
        else "",
        "speed-up": f"{reading.baseline_s / time_s:.2f}×" if reading.baseline_s and time_s else "",
        "case": printable(reading.case)
        + (f"  ({_kind(reading)})" if reading.rounds and _kind(reading) != "ok" else ""),
    }
    return cells, "red" if reading.is_broken else "" if reading.rounds else "dim"


def _commit_rows(outcomes: Sequence[RunOutcome]) -> Iterator[_Row]:
    last: dict[str, Reading] = {}
    for outcome in outcomes:
        assert outcome.commit
        now = {reading.case: reading.problem for reading in outcome.readings}
        for new, old in predecessors({case: one.problem for case, one in last.items()}, now).items():
            last[new] = last.pop(old)
        ratios = dict(_ratios(outcome.readings, last))
        traces = [(one.trace, last[one.case].trace) for one in outcome.readings if one.case in ratios]
        recoded = [new != old for new, old in traces if new and old and not (new == old and PARTIAL in new)]
        last |= {reading.case: reading for reading in outcome.readings if reading.time_s}
        moved = (case for case, ratio in ratios.items() if round(ratio, 3) != 1)
        largest = max(moved, key=lambda case: max(ratios[case], 1 / ratios[case]), default=None)
        subject = printable(outcome.commit.subject)
        cells = {
            "commit": outcome.commit.short,
            "subject": set_cell_size(subject, min(cell_len(subject), _SUBJECT_CELLS)),
            "cases": _census(outcome.readings),
            "new code": f"{sum(recoded)} of {len(recoded)}" if recoded else "",
            "mean change": f"{statistics.geometric_mean(ratios.values()) - 1:+z.1%}" if ratios else "",
            "largest change": f"{ratios[largest] - 1:+.1%} {printable(largest)}" if largest else "",
        }
        yield cells, "red" if any(reading.is_broken for reading in outcome.readings) else ""


def _ratios(readings: Sequence[Reading], last: dict[str, Reading]) -> Iterator[tuple[str, float]]:
    for reading in readings:
        before = last.get(reading.case)
        if reading.time_s and before and before.time_s and before.method == reading.method:
            yield reading.case, reading.time_s / before.time_s


def _failures(outcomes: Sequence[RunOutcome]) -> Iterator[Text]:
    """Each reason once, with its cases: a build that fails, fails them all."""
    is_range = len(outcomes) > 1
    cases: dict[tuple[str, str], dict[str, None]] = {}
    commits: dict[tuple[str, str], dict[str, None]] = {}
    for outcome in reversed(outcomes):
        for reading in outcome.readings:
            if reading.is_broken or reading.is_gone or (reading.status != "ok" and not is_range):
                failure = _kind(reading), reading.reason
                cases.setdefault(failure, {})[printable(reading.case)] = None
                if outcome.commit and is_range:
                    commits.setdefault(failure, {})[outcome.commit.short] = None
    shown = list(cases)[: _REASONS_PER_RANGE if is_range else None]
    for status, reason in shown:
        where = f" at {some(list(commits[status, reason]), _CASES_PER_REASON)}" if is_range else ""
        yield Text.assemble(
            "\n", (f"{status}{where}: ", "bold"), some(list(cases[status, reason]), _CASES_PER_REASON)
        )
        yield Text("\n".join(f"  {printable(line)}" for line in abridged(reason, "--json")))
    if older := len(cases) - len(shown):
        yield Text(f"\n{older} older failures are left out; `gpubench run COMMIT` shows a commit's.")


def _census(readings: Sequence[Reading]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(map(_kind, readings)).most_common())


def _kind(reading: Reading) -> str:
    if reading.is_gone or reading.mishap:
        return "gone" if reading.is_gone else f"also {reading.mishap}"
    return "unverified" if reading.rounds and not reading.verified else reading.status


def _rates(reading: Reading, card: Datasheet) -> Rates:
    return rates(reading.problem, reading.time_s, card) if reading.time_s else Rates(None, None, None, None)


def _figure(value: float | None) -> str:
    return format_figure(value) if value else ""


def _table(rows: Sequence[_Row]) -> Iterator[Text]:
    table = Table([cells for cells, _ in rows], _TEXT_COLUMNS)
    yield from table.lines([style for _, style in rows])
    yield from (Text(f"{header}: {_LEGEND[header]}", "dim") for header in table.widths if header in _LEGEND)
