"""`gpubench run` beside stock `asv run`, on the default suite at equal rounds. Needs a git checkout.

On a GPU it takes about five minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gpubench.store import Store

ROOT = Path(__file__).resolve().parents[1]


def timed(folder, name, *arguments):
    """Seconds, and the rounds that were stored, in a clone that has no results yet."""
    clone = Path(folder, name)
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    settings = json.loads((clone / "asv.conf.json").read_text()) | {"branches": ["HEAD"]}
    (clone / "asv.conf.json").write_text(json.dumps(settings))
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True).strip()
    started_s = time.perf_counter()
    subprocess.run([sys.executable, "-m", name, "run", *arguments], cwd=clone, stdout=subprocess.DEVNULL)
    elapsed_s = time.perf_counter() - started_s
    store = Store(clone / "results")
    (machine,) = store.machines()
    measurements = store.measurements(machine.name, commit)
    rounds = sum(len(measurement.rounds) for measurement in measurements.values())
    print(
        f"{name} run on {machine.name}: {elapsed_s:.1f} s, {rounds} rounds, {elapsed_s / rounds:.3f} s each"
    )
    return elapsed_s, measurements


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        # Both share the compile cache, so filling it counts against neither.
        timed(Path(folder, "first"), "gpubench", "HEAD", "--rounds=1")
        ours_s, ours = timed(folder, "gpubench", "HEAD", f"--rounds={rounds}")
        asv_s, asvs = timed(folder, "asv", "HEAD^!", f"--attribute=rounds={rounds}")
    print(f"gpubench run is {asv_s / ours_s:.1f} times as fast")
    distances = sorted((abs(m.time_s / asvs[case].time_s - 1), case) for case, m in ours.items() if m.time_s)
    print(f"Their times differ by {distances[len(distances) // 2][0]:.2%} for the median case, and most for")
    for distance, case in distances[-3:]:
        print(f"  {distance:.2%} {case}")


if __name__ == "__main__":
    main()
