"""Do eight cards measure six times as fast as one? On fake cards, which really sleep for a kernel's time.

    python -m tools.card_scaling [--cases 96] [--case-seconds 1.5]

Starting a worker is paid per card and does not shrink, so short suites gain less: try --case-seconds 0.05.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.projects import ScratchProject
from tests.support.runs import copy_suite, isolated_environment

CARDS, TARGET = 8, 6


def timed_run(project, gpus, cases):
    began = time.monotonic()
    result = project.gpubench("run", "--rounds=1", "--json", f"--gpus={gpus}", f"--results=reports/{gpus}")
    elapsed_s = time.monotonic() - began
    assert result.returncode == 0, result.stderr
    assert sum(case["status"] == "ok" for case in json.loads(result.stdout)["commits"][0]["cases"]) == cases
    return elapsed_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=96)
    parser.add_argument("--case-seconds", type=float, default=1.5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ.update(
            isolated_environment(Path(folder)), FAKE_CARDS=str(CARDS), FAKE_LOG=f"{folder}/calls"
        )
        project = ScratchProject(Path(folder, "project"), copy_suite(1))
        project.commit(seconds=0.01)
        timed_run(project, "1", 1)  # counts a case's launches, and warms the file cache
        launches = Path(os.environ.pop("FAKE_LOG")).read_text().count("kernel")
        suite = {"benchmarks/suite.yaml": copy_suite(arguments.cases)}
        project.commit(seconds=arguments.case_seconds / launches, files=suite)
        os.environ["FAKE_SLEEP"] = "1"
        one_s, all_s = (timed_run(project, gpus, arguments.cases) for gpus in ("0", "all"))
    print(f"{arguments.cases} cases of about {arguments.case_seconds:g} s, on {os.cpu_count()} cores")
    print(f"1 card {one_s:.1f} s, {CARDS} cards {all_s:.1f} s: {one_s / all_s:.2f} times (target: {TARGET})")
    sys.exit(one_s / all_s < TARGET)


if __name__ == "__main__":
    main()
