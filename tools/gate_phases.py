"""Runs a gate, and ends its log with where the seconds went.

python tools/gate_phases.py gate BASE HEAD [OPTIONS]
"""

import sys
import time
from collections import Counter

from gpubench.cli.main import main
from gpubench.measure.process import Process
from gpubench.measure.worker import Worker

# Workers run side by side, so a moment counts for the first phase that any of them is in.
PHASES = {
    "starting workers": (Process, "first_reply"),
    "ending workers": (Process, "close"),
    "compiling": (Worker, "_precompile"),
    "setting up and verifying": (Worker, "prepare"),
    "sampling": (Worker, "sample"),
    "checking and tracing": (Worker, "finish"),
}
events = []


def watched(phase, method):
    def call(*arguments, **options):
        events.append((time.perf_counter(), phase, 1))
        try:
            return method(*arguments, **options)
        finally:
            events.append((time.perf_counter(), phase, -1))

    return call


def seconds(last_s):
    active, spent = Counter(), Counter()
    for now_s, phase, step in sorted([*events, (time.perf_counter(), "the rest", 0)]):
        spent[next((name for name in PHASES if active[name]), "the rest")] += now_s - last_s
        active[phase] += step
        last_s = now_s
    return ", ".join(f"{name} {spent_s:.1f}" for name, spent_s in spent.most_common())


if __name__ == "__main__":
    for phase, (owner, name) in PHASES.items():
        setattr(owner, name, watched(phase, getattr(owner, name)))
    started_s = time.perf_counter()
    try:
        main(prog_name="gpubench")
    finally:
        print(f"Seconds: {seconds(started_s)}", file=sys.stderr)
