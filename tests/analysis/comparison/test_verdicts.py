import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.analysis.comparison.rule import LOOKS, is_settled, pair_ratio
from gpubench.analysis.comparison.verdicts import Evidence, judge
from gpubench.model.outcomes.comparison import Comparison
from gpubench.model.problems import Custom
from gpubench.report.comparison.notices import notices
from gpubench.report.comparison.words import reason
from tests.support.comparisons import BASE, GPU, HEAD, broken, comparison_of, failed, paired, timed

FAULTS = ["wrong", "implausible", "crashed", "timeout", "build_failed"]
ROUNDS = [1.0, 1.004, 0.997, 1.002, 0.995]


def side(status):
    return status and (timed("b/x", ROUNDS) if status == "ok" else failed("b/x", status))


def first_notice(cases, **fields):
    return notices(Comparison(base=BASE, head=HEAD, machine=GPU, cases=tuple(cases), **fields))[0]


def one(base, head, threshold=0.01, ratios=(), case_count=None):
    return judge([Evidence("b/x", base, head, threshold, tuple(ratios))], case_count)[0]


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        *(("ok", status, "broken") for status in [*FAULTS, "absent", "unsupported"]),
        *((base, status, "broken") for status in FAULTS for base in ("absent", None, "wrong")),
        *((status, "ok", "fixed") for status in FAULTS),
        *((base, "ok", "new") for base in ("absent", "unsupported", None)),
        ("absent", "unsupported", "missing"),
        ("wrong", "absent", "missing"),
        ("ok", None, "missing"),
    ],
)
def test_statuses_decide_where_a_side_has_no_time(base, head, verdict):
    case = one(side(base), side(head))
    assert (case.verdict, case.ratio, case.fails) == (verdict, None, verdict == "broken")
    assert reason(case)


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1.02, "slower"), (1.01, "slower"), (1.005, "same"), (1, "same"), (0.98, "faster")]
)
def test_a_change_needs_size_as_well_as_significance(ratio, verdict):
    assert judge([paired("b/x", ratio, pairs=12)])[0].verdict == verdict


@given(st.lists(st.floats(0.9, 1.1), min_size=1, max_size=30), st.floats(0.002, 0.1), st.integers(1, 500))
def test_the_verdict_follows_from_the_figures_shown(ratios, threshold, case_count):
    case = one(side("ok"), side("ok"), threshold, ratios, case_count)
    expected = "inconclusive"
    if case.low:
        assert case.low <= case.ratio <= case.high
        assert case.detectable >= threshold
        if round(abs(case.ratio - 1), 12) >= threshold:
            expected = "slower" if case.low > 1 else "faster" if case.high < 1 else expected
        elif 1 - 2 * threshold < case.low and case.high < 1 + 2 * threshold:
            expected = "same"
    assert case.verdict == expected


def test_more_cases_widen_every_interval():
    alone, among_many = (one(side("ok"), side("ok"), ratios=ROUNDS, case_count=count) for count in (1, 100))
    assert among_many.high > alone.high


def test_a_case_stops_only_at_a_planned_look():
    assert [pairs for pairs in range(1, 97) if is_settled([1.0] * pairs, 0.01, 50)] == list(LOOKS)


def test_a_clock_that_drifts_under_both_sides_cancels():
    levels = [1.0, 1.3, 1.1, 1.6]
    assert pair_ratio(levels, [1.02 * level for level in levels]) == pytest.approx(1.02)


@pytest.mark.parametrize("rounds", [3, 5])
def test_a_few_stored_rounds_show_a_clear_slowdown_among_fifty_cases(rounds):
    case = one(timed("b/x", ROUNDS[:rounds]), timed("b/x", [1.1 * t for t in ROUNDS[:rounds]]), case_count=50)
    assert (case.verdict, case.ratio) == ("slower", pytest.approx(1.1))


def test_the_samples_of_one_process_are_no_evidence():
    case = one(timed("b/x", [(1.0,) * 100]), timed("b/x", [(1.5,) * 100]))
    assert (case.verdict, case.ratio, case.low) == ("inconclusive", pytest.approx(1.5), None)
    assert "too few to decide 1 case (1 round on a side)" in first_notice([case])


def test_unlike_methods_are_never_compared():
    case = one(timed("b/x", ROUNDS), timed("b/x", [2 * t for t in ROUNDS], method="host/v1"))
    assert (case.verdict, case.ratio) == ("inconclusive", None)
    assert "graph/v1 and host/v1" in reason(case)


def test_a_control_that_moves_casts_doubt_on_changes_of_its_size():
    cases = judge([paired("blas/x", 1.03, control=True), paired("b/small", 1.025), paired("b/large", 1.2)])
    verdicts = {case.case: case.verdict for case in cases}
    assert verdicts == {"blas/x": "inconclusive", "b/small": "inconclusive", "b/large": "slower"}
    assert first_notice(cases, interleaved=True).startswith("The machine moved")


def test_a_stored_control_that_moves_keeps_its_verdict_with_a_warning():
    base = timed("b/x", ROUNDS, control=True, driver="580")
    case = one(base, timed("b/x", [1.1 * t for t in ROUNDS], control=True, driver="590"))
    assert (case.verdict, case.changes) == ("slower", ("driver 580 → 590",))
    assert "The machine moved" in " ".join(
        notices(Comparison(base=BASE, head=HEAD, machine=GPU, cases=(case,)))
    )


def test_an_undecided_gate_works_out_a_budget_or_blames_the_machine():
    def advice(noise, ratio=1):
        ratios = [ratio * math.exp(noise * sign) for sign in (1, -1, 1, -1)]
        return first_notice([one(side("ok"), side("ok"), ratios=ratios)], interleaved=True, elapsed_s=20)

    assert "about 24: try `--budget 120`" in advice(0.01)
    assert "too noisy for this threshold" in advice(0.05)
    assert "try `--budget" in advice(0.2, ratio=2)


def test_cases_come_worst_first():
    evidence = [paired("b/same", 1), paired("b/faster", 0.9), paired("b/slow", 1.1), paired("b/slowest", 1.5)]
    cases = judge([*evidence, broken("b/broken")])
    assert [case.case[2:] for case in cases] == ["broken", "slowest", "slow", "faster", "same"]


def test_two_commits_with_no_case_in_common_compared_nothing():
    apart = [Evidence("b/old", side("ok"), None, 0.01), Evidence("b/new", None, side("ok"), 0.01)]
    assert comparison_of(*apart).is_empty
    assert not comparison_of(Evidence("b/x", side("absent"), side("ok"), 0.01)).is_empty


@pytest.mark.parametrize(
    ("base_mib", "head_mib", "verdict"), [(100, 106, "larger"), (100, 104, "same"), (2, 2.9, "same")]
)
def test_peak_memory_fails_if_it_grows_by_a_share_and_by_an_amount(base_mib, head_mib, verdict):
    (case,) = judge(
        [paired("b/x", 1, peak_bytes=base_mib * 2**20, head_notes={"peak_bytes": head_mib * 2**20})]
    )
    assert (case.verdict, case.fails) == (verdict, verdict == "larger")


def test_sides_that_do_unequal_work_are_not_called_the_same():
    case = one(*(timed("b/x", ROUNDS, problem=Custom(flops=flops)) for flops in (1000, 500)))
    assert (case.is_open(), case.ratio, "1,000 → 500 flops" in reason(case)) == (True, None, True)


def test_an_interval_that_says_nothing_is_not_given():
    case = one(side("ok"), side("ok"), ratios=[1.0, 1.05], case_count=10)
    assert (case.low, case.why) == (None, "too_few")
