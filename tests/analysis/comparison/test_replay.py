"""The rule's error rates. tools/gate_replay.py prints them from more runs."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from tests.support.replay import (
    H100,
    H200,
    H200_TWO_MODES,
    gate,
    heavy_tails,
    rare_mode,
    recorded,
    recorded_h200,
    recorded_modes,
    recorded_ratios,
    scores,
    two_modes,
)


@pytest.mark.parametrize(("noise", "most_pairs"), [(recorded, 8), (recorded_modes, 12), (recorded_h200, 20)])
def test_recorded_noise_meets_every_target(noise, most_pairs):
    found = scores(noise, cases=8, runs=500)
    assert found["false alarms"] <= 0.002
    assert found["caught"] >= 0.95
    assert found["inconclusive"] <= 0.05
    assert max(found["pairs"], found["pairs if slower"]) <= most_pairs


@pytest.mark.parametrize("recording", [H100, H200, H200_TWO_MODES])
def test_no_recording_favours_a_side_beyond_chance(recording):
    """The replay swaps sides, so it could not show this."""
    chances = ttest_1samp(np.log(recorded_ratios(recording)), 0).pvalue
    assert min(chances) > 0.01 / len(chances)


@pytest.mark.parametrize("noise", [two_modes, rare_mode, heavy_tails])
def test_two_hundred_cases_of_awkward_noise_raise_no_false_alarm(noise):
    found = scores(noise, cases=200, runs=40)
    assert found["false alarms"] == 0
    assert found["caught"] >= 0.95
    assert found["inconclusive"] <= 0.05


def test_pairs_that_all_land_in_unlike_modes_by_chance_do_not_convict():
    random = np.random.default_rng(0)
    ratios = two_modes(random, 200)
    ratios[:6, 0] = 1.024 + random.normal(0, 0.0001, 6)
    assert {case.verdict for case in gate(ratios)} <= {"same", "inconclusive"}


def test_sides_that_race_for_the_better_place_convict_only_if_one_loses_too_often():
    def verdict(losses):
        ratios = 1.012 ** np.array(losses) * np.exp(np.random.default_rng(0).normal(0, 0.0002, 96))
        (case,) = gate(ratios[:, None])
        return case.verdict, len(case.pair_ratios)

    assert verdict([1] * 10 + [-1] * 2 + [-1, 1] * 42)[0] == "same"
    assert verdict([1] * 96) == ("slower", 12)


def test_noisy_cases_that_launch_the_same_are_decided_and_a_slow_one_is_still_caught():
    ratios = np.exp(np.random.default_rng(0).normal(0, 0.015, (96, 200)))
    ratios[:, 0] *= 1.03
    slow, *others = gate(ratios, same_launches=True)
    assert (slow.case, slow.verdict) == ("b/0", "slower")
    assert {case.verdict for case in others} == {"same"}
    measured = [case for case in others if case.low]
    assert np.median([len(case.pair_ratios) for case in measured]) <= 16
    assert all(0.98 < case.low < case.high < 1.02 for case in measured)
    assert all(case.detectable > case.high / case.ratio - 1 for case in measured)


def test_a_slowdown_of_twice_the_threshold_that_fails_its_screening_hardly_ever_passes():
    ratios = 1.02 * np.exp(np.random.default_rng(0).normal(0, 0.02, (96, 300)))
    ratios[0] = 1.05
    assert sum(case.verdict == "same" for case in gate(ratios, same_launches=True)) <= 3


def test_a_noisy_machine_gets_no_guess():
    ratios = np.exp(np.random.default_rng(0).normal(0, 0.1, (12, 50)))
    assert {case.verdict for case in gate(ratios)} == {"inconclusive"}
