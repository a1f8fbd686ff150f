"""`demo`: a scratch repository with a real slowdown in its history, measured by stock asv."""

import os
import subprocess
import sys
import time
from pathlib import Path

from gpubench.measure.tether import tethered
from gpubench.model.errors import CannotMeasure, InputError
from gpubench.model.progress import Progress
from gpubench.repo.git import environment, git
from gpubench.workflows.init import init
from gpubench.workflows.project import Project

_FILES = Path(__file__).with_name("demo_files")
_DAY_S = 86400
# Each commit's subject, and its tile size. Nothing tells the analysis which one matters.
_HISTORY = [
    ("Add a tiled GEMM", 32),
    ("Describe the kernel", 32),
    ("List the supported sizes", 32),
    ("Explain the storage order", 32),
    ("Mend a typo", 32),
    ("Use smaller tiles, to save memory", 4),
    ("Explain the tile sizes", 4),
    ("Add a plan for ragged edges", 4),
    ("Reword the notes", 4),
    ("Prepare a release", 4),
]


def make_repository(folder: Path) -> Project:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder, or none")
    (folder / "benchmarks").mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    copies = {"gemm.py.in": "gemm.py", "gemm.hip": "gemm.hip", "suite.yaml": "benchmarks/suite.yaml"}
    for source, target in copies.items():
        (folder / target).write_bytes((_FILES / source).read_bytes())
    init(folder)
    for index, (subject, tile) in enumerate(_HISTORY):
        (folder / "tuning.py").write_text(f"TILE = {tile}\n")
        with (folder / "NOTES.md").open("a") as notes:
            notes.write(f"- {subject}\n")
        commit_all(folder, subject, time.time() - (len(_HISTORY) - index) * _DAY_S)
    return Project.find(folder)


def commit_all(folder: Path, subject: str, date: float) -> None:
    """Free of the user's identity, hooks and signing."""
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    for role in ("AUTHOR", "COMMITTER"):
        identity = {"NAME": "gpubench", "EMAIL": "gpubench@example.invalid", "DATE": f"{date:.0f} +0000"}
        settings |= {f"GIT_{role}_{key}": value for key, value in identity.items()}
    for command in (["add", "--all"], ["commit", "--quiet", "--message", subject]):
        subprocess.run(["git", *command], cwd=folder, env=environment() | settings, check=True)


def measure_with_asv(project: Project, progress: Progress) -> None:
    arguments = ["run", "--attribute", "rounds=2", "main"]
    progress.start(f"asv {' '.join(arguments)}", len(_HISTORY))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment()}
    with tethered([sys.executable, "-u", "-m", "asv", *arguments], cwd=project.config.root, **options) as asv:
        log = []
        for line in asv.stdout or ():
            log.append(line)
            if "round 2/2" in line:
                progress.advance()
        if asv.wait():
            raise CannotMeasure("asv run failed:\n" + "".join(log[-30:]))
