"""Times `gpubench publish` beside `asv publish`, and optionally at ten times the commits and the cases.

    python tools/publish_speed.py GENERATOR.py [--tenfold]

The generator is run as `GENERATOR.py --out DIR --commits N --cases N`, and must write an asv project there:
a git repository, asv.conf.json and results. CPU time includes child processes. The front page is timed in
headless Chromium, from the request to the drawn page. Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright

COMMITS, CASES = 1000, 200
REPEATS = 3  # of what is short enough to repeat; the median counts
# By the page's own clock: the first frame after the table of cases is in the document.
WHEN_DRAWN = """
window.whenDrawn = new Promise((done) => {
  const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  const observer = new MutationObserver(() => document.querySelector(".spark") && painted());
  observer.observe(document, { childList: true, subtree: true });
});
"""


@dataclass
class Cost:
    cpu_s: float
    peak_mb: float


def cost_of(module, folder):
    command = [sys.executable, "-m", module, "publish"]
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{module} publish failed in {folder}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def front_page_s(site):
    """In a running browser, each time in a new profile with an empty cache."""
    times_s = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(REPEATS):
            with browser.new_page() as page:
                page.add_init_script(WHEN_DRAWN)
                page.goto((site / "index.html").as_uri())
                times_s.append(page.evaluate("whenDrawn") / 1000)
    return statistics.median(times_s)


def generate(generator, folder, commits, cases):
    sizes = ["--commits", str(commits), "--cases", str(cases)]
    subprocess.run(
        [sys.executable, generator, "--out", folder, *sizes], check=True, stdout=subprocess.DEVNULL
    )
    return folder


def report(name, cost, *checks):
    """Each check is a phrase and whether it meets its target."""
    remarks = "; ".join(f"{phrase}{'' if is_met else ' MISSED'}" for phrase, is_met in checks)
    print(f"{name:<32}{cost.cpu_s:7.2f} CPU s {cost.peak_mb:6.0f} MB  {remarks}", flush=True)
    return all(is_met for _, is_met in checks)


def measure(generator, scratch, tenfold):
    folder = generate(generator, scratch / "base", COMMITS, CASES)
    costs = [cost_of("gpubench", folder)]
    theirs = cost_of("asv", folder)
    costs += [cost_of("gpubench", folder) for _ in range(REPEATS - 1)]
    ours = Cost(statistics.median(one.cpu_s for one in costs), max(one.peak_mb for one in costs))
    share, page_s = ours.cpu_s / theirs.cpu_s, front_page_s(folder / "reports/site")
    report(f"asv, {COMMITS} x {CASES}", theirs)
    yield report(
        f"gpubench, {COMMITS} x {CASES}",
        ours,
        (f"{share:.3f} of asv's time (at most 0.1)", share <= 0.1),
        ("under 300 MB", ours.peak_mb < 300),
        (f"front page in {page_s:.2f} s", page_s <= 2),
    )
    for commits, cases in [(10 * COMMITS, CASES), (COMMITS, 10 * CASES)] if tenfold else []:
        folder = generate(generator, scratch / f"{commits}x{cases}", commits, cases)
        cost, page_s = cost_of("gpubench", folder), front_page_s(folder / "reports/site")
        yield report(
            f"gpubench, {commits} x {cases}",
            cost,
            (f"{cost.cpu_s / ours.cpu_s:.1f} times as long (at most 12)", cost.cpu_s <= 12 * ours.cpu_s),
            ("under 1 GB", cost.peak_mb < 1000),
            (f"front page in {page_s:.2f} s (at most 2)", page_s <= 2),
        )
        shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("generator", type=Path)
    parser.add_argument("--tenfold", action="store_true", help="also the two larger histories (minutes)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = list(measure(arguments.generator, Path(scratch), arguments.tenfold))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
