"""Scores step detection on a labelled corpus, and again with each source project left out of the tuning.

    python tools/score_steps.py CORPUS.jsonl.gz [--leave-out] [--peer MODULE:FUNCTION ...]

The corpus has one JSON object a line: `source` ("project:..."), `kind` (planted, quiet or labelled),
`values` (null is a gap) and `changes` (the index of the first point after each step). A peer takes values
and returns indices, as `gpubench.detect_steps` does. Exits 1 if a target is missed.
"""

import argparse
import gzip
import importlib
import itertools
import json
import sys
import time
from collections import Counter
from dataclasses import astuple

import numpy as np

from gpubench.stats.steps import CALIBRATION, Calibration, detect_steps, fit_segments

MARGINS = {"planted": 2, "quiet": 2, "labelled": 5}  # points between a detection and its change
GRID = [
    Calibration(*values)
    for values in itertools.product(
        (1.05, 1.15, 1.25, 1.35, 1.45), (0.006, 0.008, 0.01), (0.015, 0.017, 0.019)
    )
]


def count(series, found):
    values, changes, kind = series["values"], series["changes"], series["kind"]
    measured = [i for i, value in enumerate(values) if value is not None]
    found = sorted({next((i for i in measured if i >= index), index) for index in found})
    unmatched = list(found)
    for change in sorted(changes):
        if near := [index for index in unmatched if abs(index - change) <= MARGINS[kind]]:
            unmatched.remove(near[0])
    counts = {
        "points": len(measured),
        "changes": len(changes),
        "found": len(found),
        "hits": len(found) - len(unmatched),
        "exact": len(set(found) & set(changes)),
    }
    return Counter({(kind, name): value for name, value in counts.items()})


def tally(corpus, detector):
    """Counts by source project."""
    tallies = {}
    for series in corpus:
        source = series["source"].partition(":")[0]
        tallies.setdefault(source, Counter()).update(count(series, detector(series["values"])))
    return tallies


def scores(counts):
    def share(top, bottom):
        return top / bottom if bottom else float("nan")

    def f1(kind):
        return share(2 * counts[kind, "hits"], counts[kind, "found"] + counts[kind, "changes"])

    exact = share(counts["planted", "exact"], counts["planted", "changes"])
    return (
        f1("planted"),
        exact,
        share(1000 * counts["quiet", "found"], counts["quiet", "points"]),
        f1("labelled"),
    )


def meets_targets(counts):
    f1, exact, false_alarms, labelled = scores(counts)
    return not (f1 < 0.83 or exact < 0.68 or false_alarms > 0.6 or labelled < 0.70)


def merit(counts):
    """F1 on planted steps, with every detection in a quiet series counted against it."""
    found = counts["planted", "found"] + counts["quiet", "found"]
    return 2 * counts["planted", "hits"] / (found + counts["planted", "changes"])


def tuned(calibration):
    def detector(values):
        measured = [i for i, value in enumerate(values) if value is not None]
        bounds = fit_segments(np.log([values[i] for i in measured]), calibration=calibration)
        return [measured[start] for start in bounds[1:-1]]

    return detector


def pooled(tallies, without=None):
    return sum((counts for source, counts in tallies.items() if source != without), Counter())


def show(name, counts, remark=""):
    figures = "".join(f"{'-' if np.isnan(value) else f'{value:.3f}':>12}" for value in scores(counts))
    print(f"{name:<36}{figures}  {remark}")


def leave_each_out(corpus):
    by_calibration = {calibration: tally(corpus, tuned(calibration)) for calibration in GRID}
    unseen = {}
    count = len(astuple(CALIBRATION))
    print(f"\nEach source, with {count} constants tuned on the others ({len(GRID)} settings):")
    for source in by_calibration[GRID[0]]:
        best = max(GRID, key=lambda calibration: merit(pooled(by_calibration[calibration], without=source)))
        unseen[source] = by_calibration[best][source]
        show(source, unseen[source], str(astuple(best)))
    show("all, each unseen", pooled(unseen))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--leave-out", action="store_true", help="also tune without each source (a minute)")
    parser.add_argument("--peer", action="append", default=[], metavar="MODULE:FUNCTION")
    arguments = parser.parse_args()
    with gzip.open(arguments.corpus, "rt", encoding="utf-8") as lines:
        corpus = [json.loads(line) for line in lines if line.strip()]

    detectors = {"gpubench": detect_steps}
    for peer in arguments.peer:
        module, _, function = peer.partition(":")
        detectors[peer] = getattr(importlib.import_module(module), function)
    print(f"{'':<36}{'F1':>12}{'exact':>12}{'false/1000':>12}{'labelled F1':>12}")
    totals = {}
    for name, detector in detectors.items():
        detector(corpus[0]["values"])  # keeps a peer's imports out of its time
        started = time.process_time()
        totals[name] = pooled(tally(corpus, detector))
        show(name, totals[name], f"{time.process_time() - started:.1f} CPU s")
    if arguments.leave_out:
        leave_each_out(corpus)
    return 0 if meets_targets(totals["gpubench"]) else 1


if __name__ == "__main__":
    sys.exit(main())
