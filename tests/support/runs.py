"""Helpers for the tests of `run`: a kernel that says where it ran, and a look at what was stored."""

import os
import subprocess
import sys
import time
from pathlib import Path

from gpubench.model.progress import Progress
from gpubench.store import Store
from tests.support.projects import fake_device_environment

MACHINE = "cpu-Fake"

WITNESSED_KERNEL = """\
import os
import time

import fake_device


def kernel(context):
    size_bytes = context.problem.size_bytes
    with open(os.environ["WITNESS"], "a") as witness:
        witness.write(f"{seconds} {{size_bytes}} {{os.getpid()}}\\n")
    {setup}

    def launch(operands):
        operands.out.numpy()[...] = operands.x.numpy()
        fake_device.spend({seconds})

    return launch
"""


def witnessed_kernel(seconds=10e-6, setup="pass"):
    """Appends a line to the file $WITNESS whenever a round begins."""
    return {"kernels/copy.py": WITNESSED_KERNEL.format(seconds=seconds, setup=setup)}


def witnessed(path):
    """The scripted time, the size and the process of each round that began."""
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [(float(seconds), int(size), int(process)) for seconds, size, process in map(str.split, lines)]


def copy_suite(count, more=""):
    sizes = ", ".join(f"{size}KiB" for size in range(1, count + 1))
    return (
        "backends: [cpu]\nbenchmarks:\n  - name: copy\n    kernel: kernels/copy.py:kernel\n"
        f"    memory: {{bytes: [{sizes}]}}\n    method: {{launches: 2, samples: 3}}\n{more}"
    )


def isolated_environment(folder):
    """What the fixtures set up, for a script: the fake device, with its own locks and caches."""
    own = {"GPUBENCH_LOCK_DIR": "locks", "XDG_CACHE_HOME": "cache", "PYTHONPYCACHEPREFIX": "bytecode"}
    unset = {"GPUBENCH_MACHINE": "", "PYTHONDONTWRITEBYTECODE": ""}
    return fake_device_environment() | unset | {name: str(folder / part) for name, part in own.items()}


def stored(project, commit):
    return Store(project.root / "results", warn=lambda _: None).measurements(MACHINE, commit)


def start(project, *arguments, module="gpubench", **variables):
    """The real command, not waited for. Its two streams are one pipe."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=project.root,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_until(condition, what, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def processes_marked(mark):
    """The live processes that have this text in their environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(mark) in (process / "environ").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


class Notices(Progress):
    def __init__(self):
        self.said = []

    def say(self, message):
        self.said.append(message)
