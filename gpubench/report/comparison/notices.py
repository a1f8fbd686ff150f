"""What a reader should know before believing a comparison, each with its remedy. No user's text is quoted."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from gpubench.analysis.comparison.rule import LOOKS, OF_STORED, SCREENING, pairs_needed
from gpubench.model.facts import environment_of
from gpubench.model.outcomes.comparison import RULED_OUT, CaseComparison, Comparison, Remark
from gpubench.model.wording import counted

_REMARKS: dict[Remark, str] = {
    "same_files": "Both sides hold the same files, so this shows only the machine's noise. To judge the last "
    "commit, run `gpubench gate HEAD~1`.",
    "only_built_in": "Every case uses a built-in kernel, which no commit can change. Add your own.",
    "base_unbuilt": "The base does not build, so none of your own kernels was compared. If this change is "
    "what mends the build, let it pass with `--accept .` or the trailer `Perf-Accept: . reason`.",
    "base_unimported": "The base's interpreter cannot import some benchmarks, so they were not compared. "
    "Install what they need there, or leave them out with `--bench`.",
    "head_unbuilt": "The head does not build, so none of your own kernels was compared.",
    "base_suite_unread": "The base's suite cannot be read, so the working tree's stood in for it.",
    "head_suite_unread": "The head's suite cannot be read, so the working tree's stood in for it.",
    "built_otherwise": "The suite's `build` or `roots` changed. Each side was built by its own.",
    "checks_loosened": "The change loosens a threshold or a check, and was held to the base's stricter one.",
    "cases_unasked": "The head's suite has cases that the working tree's lacks, and they were not measured. "
    "To judge them, check the head out.",
}


def notices(comparison: Comparison) -> list[str]:
    return [*of_measuring(comparison), *_of_acceptance(comparison)]


def of_measuring(comparison: Comparison) -> Iterator[str]:
    yield from (_REMARKS[remark] for remark in comparison.remarks)
    yield from _of_gate(comparison) if comparison.interleaved else _of_stored(comparison)
    yield from _of_conditions(comparison.cases)


def _of_gate(comparison: Comparison) -> Iterator[str]:
    undecided = [case for case in comparison.having("inconclusive") if case.ratio and case.pair_ratios]
    undecided = [case for case in undecided if case.why != "no_direction"]
    if any(case.why == "machine_moved" for case in undecided):
        yield (
            "The machine moved: a BLAS control, which is the same code on both sides, changed. Every "
            "interval was widened by that much. Run again, on a card that nothing else uses."
        )
    elif undecided:
        tested = sum(bool(case.ratio) and case.why != "screened" for case in comparison.cases)
        yield _more_pairs(undecided, tested, comparison.elapsed_s)
    if screened := [case.threshold for case in comparison.cases if case.why == "screened"]:
        margin = f" within {SCREENING:.0%}, which is all that one pair can show" * (min(screened) < SCREENING)
        yield (
            f"{counted(len(screened), 'case')} had the same device code and launches on both sides, and one "
            f"pair of processes that agreed{margin}. `--all-pairs` measures such cases in full."
        )


def _of_stored(comparison: Comparison) -> Iterator[str]:
    again = f"`gpubench gate {comparison.base.short} {comparison.head.short}`"
    timed = [case for case in comparison.cases if case.ratio]
    if undecided := [case for case in timed if case.verdict == "inconclusive" and case.why != "no_direction"]:
        fewest = min(len(side.rounds) for c in undecided for side in (c.base, c.head) if side)
        enough = max(2 * fewest, OF_STORED.rounds_to_see(len(comparison.cases)))
        soonest = (
            "" if comparison.settings else f"{again} measures both sides in turns, which settles it soonest; "
        )
        yield (
            f"The stored rounds are too few to decide {counted(len(undecided), 'case')} "
            f"({counted(fewest, 'round')} on a side). {soonest}"
            f"`gpubench run REV --rounds {enough}` stores more."
        )
    changed = [] if comparison.settings else comparison.having("slower", "faster")
    if unlike := sum(len({environment_of(s.notes) for s in (c.base, c.head) if s}) > 1 for c in changed):
        yield f"The environment changed too for {counted(unlike, 'case')}; {again} tells which is to blame."
    controls = [case for case in timed if case.is_control]
    if moved := [case for case in changed if case.is_control]:
        yield (
            f"The machine moved: {len(moved)} of {counted(len(controls), 'BLAS control')} changed, and they "
            f"are the same code at every commit. Suspect the driver, the clocks or the card; {again} "
            "measures both commits under today's."
        )


def _more_pairs(undecided: Sequence[CaseComparison], case_count: int, elapsed_s: float) -> str:
    pairs = max(len(case.pair_ratios) for case in undecided)
    needs = [pairs_needed(case.pair_ratios, case.threshold, case_count) for case in undecided]
    opening = f"{counted(len(undecided), 'case')} stayed undecided after {counted(pairs, 'pair')}."
    if needed := max(filter(None, needs), default=None):
        budget_s = math.ceil(elapsed_s * needed / pairs / 10) * 10
        return (
            f"{opening} At this noise, {'some need' if None in needs else 'it takes'} about {needed}: "
            f"try `--budget {budget_s}`, or choose fewer cases with `--bench`."
        )
    seen = median(case.detectable or 1.0 for case in undecided)
    hint = f" to about {math.ceil(seen * 100)}%" if seen < 0.5 else ""
    return (
        f"{opening} The machine is too noisy for this threshold, even with {LOOKS[-1]} pairs: stop other "
        f"work on it, or raise `--threshold`{hint}."
    )


def _of_conditions(cases: Sequence[CaseComparison]) -> Iterator[str]:
    if bounded := sum(case.is_open(strict=True) and not case.is_open() for case in cases):
        yield (
            f"In {counted(bounded, 'undecided case')} the interval rules out a slowdown of {RULED_OUT} "
            "times the threshold, which is enough to pass without `--strict`."
        )
    if shared := sum(map(_shared_the_card, cases)):
        yield (
            f"Another process was on the GPU during {counted(shared, 'case')}. If it did any work, "
            "measure again on an idle card."
        )
    if unverified := sum(case.is_unverified for case in cases):
        yield f"{counted(unverified, 'case')} ran unverified: a wrong result there would go unnoticed."
    if missing := sum(case.verdict == "missing" for case in cases):
        yield f"{counted(missing, 'case')} had no time at the head, and could not be judged."


def _of_acceptance(comparison: Comparison) -> Iterator[str]:
    names = [side.case for case in comparison.cases for side in (case, case.base) if side]
    if idle := sum(not any(map(one.covers, names)) for one in comparison.acceptances):
        yield f"{counted(idle, 'pattern')} of `Perf-Accept` or `--accept` matched no case's id."
    if comparison.interleaved and any(case.fails and case.verdict != "broken" for case in comparison.cases):
        trailer = "add a line `Perf-Accept: PATTERN reason` to a commit's message"
        yield f"If this is meant, {'pass `--accept PATTERN`' if comparison.settings else trailer}."


def _shared_the_card(case: CaseComparison) -> bool:
    rounds = (r for side in (case.base, case.head) if side for r in side.rounds)
    return any(r.notes.get("other_processes") for r in rounds)
