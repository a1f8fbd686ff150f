"""The evidence of a gate as its pairs come in, and which cases need another."""

from dataclasses import replace

from gpubench.analysis.comparison.rule import is_alarming, is_settled
from gpubench.analysis.comparison.verdicts import Evidence
from gpubench.model.results import Measurement


class Tally:
    def __init__(self, least_case_count: int = 1) -> None:
        self._least_case_count = least_case_count
        self._evidence: dict[str, Evidence] = {}
        self._settled: set[str] = set()

    @property
    def evidence(self) -> list[Evidence]:
        return list(self._evidence.values())

    @property
    def case_count(self) -> int:
        """The number of tests that false alarms are controlled over."""
        return max(len(self._evidence), self._least_case_count)

    def add(self, base: Measurement, head: Measurement, ratio: float | None, threshold: float) -> None:
        """A failure stands, unless it is the base's and follows a time: that must not hide a slowdown."""
        old = self._evidence.get(head.case)
        if old and ratio and head.case in self._settled:
            return  # a program prints all its cases, but a settled one has had its last look
        if old and old.pair_ratios and head.rounds and not base.rounds:
            return
        ratios = old.pair_ratios if old else ()
        self._evidence[head.case] = Evidence(
            head.case,
            _joined(old.base if old else None, base),
            _joined(old.head if old else None, head),
            threshold,
            (*ratios, ratio) if ratio else ratios,
        )

    def undecided(self) -> list[str]:
        """Takes a look. Call it once all the cases have had their pair, since it depends on their number."""
        for case in self._evidence.keys() - self._settled:
            entry = self._evidence[case]
            if not entry.is_comparable or is_settled(entry.pair_ratios, entry.threshold, self.case_count):
                self._settled.add(case)
        return [case for case in self._evidence if case not in self._settled]

    def alarming(self) -> list[str]:
        return [case for case, one in self._evidence.items() if is_alarming(one.pair_ratios, one.threshold)]


def _joined(old: Measurement | None, new: Measurement) -> Measurement:
    if old is None or (old.rounds and not new.rounds):
        return new
    return replace(old, rounds=old.rounds + new.rounds) if old.rounds else old
