"""Makes the example page and the README's site from real measurements. Needs a GPU and a git checkout.

A clone gets this repository's last commits again, with one deliberate slowdown among them: the memory kernels
do their first twentieth twice, so 5% more work. Stock asv measures the five commits around it, and `compare`
makes the page from those. `gpubench run` then fills in more cases and commits, for the site.
"""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KERNELS = "gpubench/kernels/tracked"
NEEDED = "((count - 1) / (WIDTH * THREADS * VECTORS) + 1)"  # blocks; the rest start over
SLOWDOWN = {
    "stream.hip": (
        "static_cast<long long>(blockIdx.x) * THREADS * VECTORS",
        f"(blockIdx.x - (blockIdx.x < {NEEDED} ? 0 : {NEEDED})) * THREADS * VECTORS",
    ),
    "stream.py": ("    if is_dot:\n", "    blocks += blocks // 20\n    if is_dot:\n"),
}
BY_ASV = "stream/copy/d2d/512MiB|stream/triad/256MiB|stream/dot|square/f16/TN/4096"
BY_GPUBENCH = "memory.stream|gemm.decode|gemm.square/f16/TN|memory.driver/copy/d2d"
BEFORE, AFTER = 7, 6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, which gets the clone and its reports/")
    clone = parser.parse_args().folder

    def run(*command):
        print("$", *command, flush=True)
        program = [] if command[0] == "git" else [sys.executable, "-m"]
        return subprocess.run([*program, *command], cwd=clone, check=command[0] == "git")

    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    run("git", "tag", "original")
    run("git", "checkout", "--quiet", "-B", "main", f"original~{AFTER}")
    for name, (old, new) in SLOWDOWN.items():
        path = clone / KERNELS / name
        if old not in path.read_text():
            raise SystemExit(f"{name} has changed; bring SLOWDOWN up to date")
        path.write_text(path.read_text().replace(old, new))
    run(
        "git",
        "commit",
        "--quiet",
        "--all",
        "--message",
        "Do 5% more memory work, on purpose",
    )
    run("git", "cherry-pick", "--allow-empty", f"original~{AFTER}..original")
    run("git", "tag", "--delete", "original")

    run("asv", "run", f"main~{AFTER + 3}..main~{AFTER - 2}", "--bench", BY_ASV, "--attribute", "rounds=3")
    run("gpubench", "compare", f"main~{AFTER + 1}", f"main~{AFTER}", "--html", "reports/example.html")
    run("gpubench", "run", f"main~{BEFORE + 1 + AFTER}..main", "--bench", BY_GPUBENCH, "--rounds", "2")
    run("gpubench", "regressions")
    run("gpubench", "publish")


if __name__ == "__main__":
    main()
