"""The gate and bisect on a GPU, in a scratch repository with this project's suite and kernels.

    python tools/gate_targets.py [PART ...] [--runs 10] [--out DIR]

release  two real commits of this repository, gated by the first release and by this code
one      the default suite, with a change to one kernel; then again, with the compile cache full
many     500 cases, of which 10 changed
half     0.5% more work in one kernel of the default suite's 50 cases, at a threshold of 0.25%
table    3% more work that comes from a table in memory, so that the launches are the same
bisect   32 commits, one of which adds 3%

The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from gpubench.workflows.demo import commit_all

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_SUITE = (ROOT / "benchmarks/suite.yaml").read_text()
PLANTED = "  - {{name: planted, kernel: 'planted/kernels.py:{}', memory: {{bytes: {}}}}}\n"
MANY = """\
benchmarks:
  - name: gemm
    kernel: blas
    gemm: {dtype: bf16, trans: TN, sizes: {range: [[512, 3584], [128, 896], [1024, 5120]]}}
  - name: stream
    kernel: gpubench/kernels/tracked/stream.py
    memory: {operation: [copy, scale, add, triad, dot], bytes: {range: [1048576, 1048576, 51380224]}}
""" + PLANTED.format("counted", "{range: [16384, 16384, 163840]}")
TRIPS = 6000
RELEASE, REAL_COMMITS = "52a1af6", ("396e58a", "52a1af6")  # the tracked GEMMs were edited in between
COMMITS, CULPRIT = 32, 21


class Scratch:
    def __init__(self, folder, out):
        self.folder, self.out, self.count = folder, out, 0
        for source in ("gpubench", "benchmarks", "tools/planted"):
            shutil.copytree(ROOT / source, folder / Path(source).name, ignore=shutil.ignore_patterns("__py*"))
        for name in ("asv.conf.json", ".gitignore"):
            shutil.copy(ROOT / name, folder)
        git(folder, "init", "--quiet", "--initial-branch=main")

    def commit(self, suite, trips=TRIPS, entry=TRIPS):
        self.count += 1
        (self.folder / "amounts.py").write_text(f"# {self.count}\nTRIPS = {trips}\nTABLE_ENTRY = {entry}\n")
        (self.folder / "benchmarks/suite.yaml").write_text(suite)
        commit_all(self.folder, f"Change {self.count}", time.time())
        return git(self.folder, "rev-parse", "HEAD")

    def gpubench(self, name, *arguments, folder=None, home=ROOT, **variables):
        """The verb's JSON, and the seconds that the whole command took. The log has the time of each line."""
        variables["PYTHONPATH"] = os.pathsep.join([str(home), os.environ.get("PYTHONPATH", "")])
        program = [ROOT / "tools/gate_phases.py"] if home == ROOT else ["-m", "gpubench"]
        command = [sys.executable, "-P", *program, *map(str, arguments), "--json"]
        record, started_s = self.out / f"{name}.json", time.perf_counter()
        with record.open("w") as output:
            streams = {"stdout": output, "stderr": subprocess.PIPE, "text": True}
            with subprocess.Popen(
                command, cwd=folder or self.folder, env=os.environ | variables, **streams
            ) as child:
                log = "".join(f"{time.perf_counter() - started_s:6.1f} s  {line}" for line in child.stderr)
        elapsed_s = time.perf_counter() - started_s
        (self.out / f"{name}.log").write_text(log)
        if not record.stat().st_size:
            raise RuntimeError(log)
        return json.loads(record.read_text()), elapsed_s

    def gate(self, name, *arguments, **options):
        record, elapsed_s = self.gpubench(
            name, "gate", *arguments, "--html", self.out / "gate.html", **options
        )
        cases = record["cases"]
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(c["verdict"] for c in cases).items())
        pairs = Counter(case["pairs"] for case in cases)
        print(f"{name}: {elapsed_s:.1f} s, {verdicts}; cases by their pairs: {dict(sorted(pairs.items()))}")
        print(*re.findall("  Seconds: .*", (self.out / f"{name}.log").read_text()))
        for case in [case for case in cases if case["verdict"] != "same"][:16]:
            print(f"  {describe(case)}")
        return {case["case"]: case["verdict"] for case in cases if case["verdict"] != "same"}, elapsed_s


def git(folder, *arguments):
    return subprocess.check_output(["git", *map(str, arguments)], cwd=folder, text=True).strip()


def describe(case):
    ratio = f" {case['ratio']:.4f} of {case['base_s'] * 1e6:.1f} µs" if case["ratio"] else ""
    bounds = f" ({case['low']:.4f} to {case['high']:.4f}, {case['pairs']} pairs)" if case["low"] else ""
    why = "; ".join([(case["reason"] or "")[:300], *case["changes"][:2]])
    return f"{case['verdict']}{ratio}{bounds} {case['case']} {why}"


def release(scratch, arguments):
    clone = scratch.folder.with_name("release")
    git(ROOT, "clone", "--quiet", "--no-checkout", arguments.repository, clone)
    git(clone, "checkout", "--quiet", RELEASE)
    (_, before_s), (moved, now_s) = (
        scratch.gate(name, *REAL_COMMITS, folder=clone, home=home, XDG_CACHE_HOME=str(clone.with_name(name)))
        for name, home in (("first-release", clone), ("this-code", ROOT))
    )
    return now_s <= 1.15 * before_s and not {"inconclusive", "broken"} & set(moved.values())


def one(scratch, _):
    base, kernel = scratch.commit(DEFAULT_SUITE), scratch.folder / "gpubench/kernels/tracked/stream.py"
    kernel.write_text((text := kernel.read_text()).replace('"THREADS", 256', '"THREADS", 128'))
    head = scratch.commit(DEFAULT_SUITE)
    kernel.write_text(text)
    moved, elapsed_s = [scratch.gate(name, base, head) for name in ("one-first", "one")][-1]
    is_decided = "inconclusive" not in moved.values()
    return elapsed_s <= 25 and is_decided and all(case.startswith("memory.stream") for case in moved)


def many(scratch, _):
    moved, elapsed_s = scratch.gate(
        "many", scratch.commit(MANY), scratch.commit(MANY, trips=TRIPS * 103 // 100)
    )
    return elapsed_s <= 90 and list(moved.values()) == ["slower"] * 10


def half(scratch, arguments):
    suite = DEFAULT_SUITE + PLANTED.format("counted", "64KiB")
    commits = scratch.commit(suite), scratch.commit(suite, trips=TRIPS * 1005 // 1000)
    runs = [scratch.gate(f"half-{n + 1}", *commits, "--threshold=0.25%") for n in range(arguments.runs)]
    caught = sum(
        moved.get("planted/copy/d2d/64KiB") == "slower" and elapsed_s <= 45 for moved, elapsed_s in runs
    )
    print(f"half: caught in time in {caught} of {len(runs)} runs")
    return caught >= 0.9 * len(runs)


def table(scratch, _):
    suite = "benchmarks:\n" + PLANTED.format("looked_up", "64KiB")
    moved, _ = scratch.gate("table", scratch.commit(suite), scratch.commit(suite, entry=TRIPS * 103 // 100))
    (case,) = json.loads((scratch.out / "table.json").read_text())["cases"]
    return list(moved.values()) == ["slower"] and case["same_launches"]


def bisect(scratch, _):
    suite = "benchmarks:\n" + PLANTED.format("counted", "64KiB")
    commits = [
        scratch.commit(suite, TRIPS * (103 if at >= CULPRIT else 100) // 100) for at in range(COMMITS + 1)
    ]
    record, elapsed_s = scratch.gpubench("bisect", "bisect", commits[0], commits[-1])
    print(f"bisect: {elapsed_s:.1f} s; the culprit is {CULPRIT} of {COMMITS}; endpoints {describe(record)}")
    for culprit in record["culprits"]:
        print(f"  named {[commits.index(commit) for commit in culprit['range']]}: {describe(culprit)}")
    return elapsed_s <= 20 and [culprit["commit"] for culprit in record["culprits"]] == [commits[CULPRIT]]


def main():
    parts = {part.__name__: part for part in (release, one, many, half, table, bisect)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--runs", type=int, default=10, help="of half")
    parser.add_argument("--repository", default=ROOT, help="a clone or bundle with this project's history")
    parser.add_argument("--out", type=Path, help="keeps each run's JSON and log here")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        out = (arguments.out or Path(folder, "out")).absolute()
        out.mkdir(parents=True, exist_ok=True)
        scratch = Scratch(Path(folder, "repository"), out)
        for name in arguments.parts or parts:
            try:
                held = parts[name](scratch, arguments)
            except Exception:  # one part's failure must not cost the others' device time
                held = traceback.print_exc()
            missed += [] if held else [name]
    print(f"Missed: {', '.join(missed)}." if missed else "All targets hold.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
