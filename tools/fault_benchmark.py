"""Is anything lost under faults? Kills, eight writers at once, and damaged folders, on the fake device.

python -m tools.fault_benchmark [--kills 200] [--seed 1]
"""

import argparse
import os
import random
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.faults import damage, kills, writers
from tests.support.runs import isolated_environment

KILL_SHARES = {kills.Run: 0.5, kills.Import: 0.25, kills.Publish: 0.25}
READERS = (("compare", "HEAD~1", "HEAD"), ("regressions",), ("publish",))


def attempt(check, *arguments):
    """The check's result in a list, or an empty one. One failure must not hide the other results."""
    try:
        return [check(*arguments)]
    except Exception:
        traceback.print_exc()
        return []


def kill_all(folder, count, seed):
    for kind, share in KILL_SHARES.items():
        name, planned, draw = kind.__name__.lower(), round(count * share), random.Random(seed)
        victims = attempt(kind, folder / name)
        survived = [begun for one in victims for _ in range(planned) for begun in attempt(one.strike, draw)]
        detail = f"{len(survived)} of {planned} did no harm; {sum(survived)} came after the first write"
        yield f"kills of {name}", len(survived) == planned, detail


def write_all(folder):
    rounds = attempt(writers.write_at_once, folder / "writers", 8)
    yield "eight writers, three of them asv", bool(rounds), f"{sum(rounds)} rounds, each under its commit"


def damage_one(folder, fault):
    project = damage.measured_project(folder / fault.__name__)
    fault(project)
    for reader in READERS:
        result = project.gpubench(*reader)
        assert result.returncode in (0, 1) and "Traceback" not in result.stderr, (reader, result.stderr)


def damage_all(folder):
    for fault in damage.FAULTS:
        name = fault.__name__.replace("_", " ")
        if fault in damage.NEED_MOUNTS and not damage.can_mount():
            yield name, False, "not tried: `unshare --map-root-user --mount` does not work here"
        else:
            yield name, bool(attempt(damage_one, folder, fault)), ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    failures = 0
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(isolated_environment(folder))
        for part in (
            damage_all(folder),
            write_all(folder),
            kill_all(folder, arguments.kills, arguments.seed),
        ):
            for what, passed, detail in part:
                failures += not passed
                print(f"{'ok' if passed else 'FAILED':7} {what:34} {detail}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
