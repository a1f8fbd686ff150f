"""The gate's decision code on recorded noise and on simulated noise, at the default threshold.

    python -m tools.gate_replay [--runs 1000]

False alarms are a share of runs, and count `faster` too. The other columns are per case. No case runs out of
budget here, and none is screened, as if every trace had changed.
"""

import argparse

from tests.support.replay import (
    heavy_tails,
    rare_mode,
    recorded,
    recorded_h200,
    recorded_modes,
    scores,
    two_modes,
    wide_modes,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("noise          cases  false alarms  2% caught  inconclusive  pairs  pairs if slower")
    noises = (recorded, recorded_modes, recorded_h200, two_modes, rare_mode, wide_modes, heavy_tails)
    for noise, cases in ((recorded, 8), *((noise, 50) for noise in noises)):
        figures = scores(noise, cases, runs, seed=1).values()
        print("{:<14}{:6}{:14.2%}{:11.2%}{:14.2%}{:7.1f}{:17.1f}".format(noise.__name__, cases, *figures))
