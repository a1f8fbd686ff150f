"""What a reader should know before believing a comparison, each with its remedy. No user's text is quoted."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from gpubench.analysis.comparison.rule import LOOKS, pairs_needed, rounds_to_see_modes
from gpubench.analysis.comparison.verdicts import MACHINE_MOVED
from gpubench.model.outcomes.comparison import CaseComparison
from gpubench.model.results import Commit
from gpubench.model.wording import counted


def of_gate(cases: Sequence[CaseComparison], elapsed_s: float) -> Iterator[str]:
    undecided = [case for case in cases if case.verdict == "inconclusive" and case.ratio]
    if any(case.reason.startswith(MACHINE_MOVED) for case in undecided):
        yield (
            "The machine moved: a BLAS control, which is the same code on both sides, changed. Every "
            "interval was widened by that much. Run again, on a card that nothing else uses."
        )
    elif undecided:
        yield _more_pairs(undecided, len(cases), elapsed_s)
    yield from _of_conditions(cases)


def of_stored(cases: Sequence[CaseComparison], base: Commit, head: Commit) -> Iterator[str]:
    again = f"`gpubench gate {base.short} {head.short}`"
    timed = [case for case in cases if case.ratio]
    if undecided := [case for case in timed if case.verdict == "inconclusive"]:
        fewest = min(len(side.rounds) for c in undecided for side in (c.base, c.head) if side)
        enough = max(2 * fewest, rounds_to_see_modes(len(cases)))
        yield (
            f"The stored rounds are too few to decide {counted(len(undecided), 'case')} "
            f"({counted(fewest, 'round')} on a side). {again} measures both sides in turns, which settles it "
            f"soonest; `gpubench run REV --rounds {enough}` stores more."
        )
    controls = [case for case in timed if case.is_control]
    if moved := [case for case in controls if case.verdict in ("slower", "faster")]:
        yield (
            f"The machine moved: {len(moved)} of {counted(len(controls), 'BLAS control')} changed, and they "
            f"are the same code at every commit. Suspect the driver, the clocks or the card; {again} "
            "measures both commits under today's."
        )
    yield from _of_conditions(cases)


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
    shared = [case for case in cases if _shared_the_card(case)]
    if shared:
        yield (
            f"Another process was on the GPU during {counted(len(shared), 'case')}. If it did any work, "
            "measure again on an idle card."
        )
    if unverified := sum(case.is_unverified for case in cases):
        yield f"{counted(unverified, 'case')} ran unverified: a wrong result there would go unnoticed."
    if missing := sum(case.verdict == "missing" for case in cases):
        yield f"{counted(missing, 'case')} had no time at the head, and could not be judged."


def _shared_the_card(case: CaseComparison) -> bool:
    rounds = (r for side in (case.base, case.head) if side for r in side.rounds)
    return any(r.notes.get("other_processes") for r in rounds)
