"""Feeds noise to the gate's real decision code, with no device."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np

from gpubench.analysis.comparison.rule import LOOKS, pair_ratio
from gpubench.analysis.comparison.tally import Tally
from gpubench.analysis.comparison.verdicts import Evidence, judge
from gpubench.model.results import Measurement, Round
from gpubench.model.trace import Operation, Trace
from gpubench.workflows.runners.contest import turns_for

# Pairs of fresh processes running the same code. The H100's has 38, each as 10 turns of 3 samples. The others
# are from tools/record_noise.py: 21 pairs, and 60 whose buffers were neither spread nor shifted.
H100, H200, H200_TWO_MODES = (
    Path(__file__).with_name(f"{name}.json.gz") for name in ("h100-noise", "h200-noise", "h200-two-modes")
)


@cache
def recorded_ratios(recording):
    """One row per pair and one column per graph-timed case, from as many samples as the gate takes."""
    pairs = [pair["interleaved"] for pair in json.loads(gzip.decompress(recording.read_bytes()))["pairs"]]
    cases = [case for case in pairs[0] if case.endswith("/graph")]

    def ratio(sides):
        turns = turns_for(sides["a"][0][0] * 1e-6)
        return pair_ratio(*([turn[0] for turn in sides[side][:turns]] for side in "ab"))

    return np.array([[ratio(pair[case]) for case in cases] for pair in pairs])


def recorded(random, cases, recording=H100):
    """Whole pairs are drawn, so that what disturbed several cases at once still does.

    Either side may be the base. Otherwise the chance mean of a short recording would be a true change.
    """
    ratios = np.vstack([recorded_ratios(recording), 1 / recorded_ratios(recording)])
    groups = [ratios[random.integers(len(ratios), size=LOOKS[-1])] for _ in range(-(-cases // 8))]
    return np.hstack(groups)[:, :cases]


def recorded_h200(random, cases):
    return recorded(random, cases, H200)


def recorded_modes(random, cases):
    """Three of its eight cases have two modes about 1.2% apart, and the sides mostly draw unlike ones."""
    return recorded(random, cases, H200_TWO_MODES)


def two_modes(random, cases, gap=0.024):
    """Every tenth case has a slow mode, which a process takes half the time."""
    modes = random.integers(2, size=(2, LOOKS[-1], cases)) * (np.arange(cases) % 10 == 0)
    return np.exp(gap * (modes[0] - modes[1]) + random.normal(0, 0.002, (LOOKS[-1], cases)))


def rare_mode(random, cases):
    """Every tenth case is 6.7% slower in one round of seven."""
    modes = (random.random((2, LOOKS[-1], cases)) < 1 / 7) * (np.arange(cases) % 10 == 0)
    return 1.067 ** (modes[0] - modes[1].astype(float)) * np.exp(random.normal(0, 0.002, (LOOKS[-1], cases)))


def wide_modes(random, cases):
    """Every tenth case is 6.7% slower in half of its rounds, which is the worst that a mode can do."""
    return two_modes(random, cases, gap=0.065)


def heavy_tails(random, cases):
    """Student's t with two degrees of freedom has no variance at all."""
    return np.exp(0.002 * random.standard_t(2, (LOOKS[-1], cases)))


def gate(ratios, *, same_launches=False):
    """The comparisons that a gate would reach, given a row of ratios per pair."""
    trace = Trace((Operation("kernel", code="0"),))
    only = (
        Round((1.0,), "m", notes={"trace": trace.digest}, trace=trace)
        if same_launches
        else Round((1.0,), "m")
    )
    sides = [Measurement(f"b/{n}", None, "ok", rounds=(only,)) for n in range(ratios.shape[1])]
    tally, wanted = Tally(), [side.case for side in sides]
    for row in ratios.tolist():
        for column in (int(case[2:]) for case in wanted):
            tally.add(Evidence(f"b/{column}", sides[column], sides[column], 0.01, (row[column],)))
        if not (wanted := tally.undecided()):
            break
    return judge(tally.evidence)


def scores(noise, cases, runs, seed=0):
    """Of unchanged runs, and of a tenth as many in which every case is 2% slower."""
    random = np.random.default_rng(seed)
    quiet = [gate(noise(random, cases)) for _ in range(runs)]
    slowed = [case for _ in range(max(1, runs // 10)) for case in gate(1.02 * noise(random, cases))]
    unchanged = [case for run in quiet for case in run]
    return {
        "false alarms": np.mean([any(c.verdict in ("slower", "faster") for c in run) for run in quiet]),
        "caught": np.mean([case.verdict == "slower" for case in slowed]),
        "inconclusive": np.mean([case.verdict == "inconclusive" for case in unchanged]),
        "pairs": np.mean([len(case.pair_ratios) for case in unchanged]),
        "pairs if slower": np.mean([len(case.pair_ratios) for case in slowed]),
    }
