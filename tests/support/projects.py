"""A scratch git project whose kernel takes a scripted time on the fake device."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import repositories

FAKE_DEVICE = Path(__file__).with_name("fake_device")

SUITE = """\
backends: [cpu]
benchmarks:
  - name: copy
    kernel: kernels/copy.py:kernel
    memory: {bytes: [1KiB, 2KiB]}
    method: {launches: 2}
"""

KERNEL = """\
import fake_device


def kernel(context):
    size_bytes = context.problem.size_bytes

    def launch(operands):
        operands.out.numpy()[...] = operands.x.numpy()
        {body}

    return launch
"""

ASV_CONF = {
    "version": 1,
    "repo": ".",
    "branches": ["main"],
    "environment_type": "gpubench",
    "plugins": [".gpubench.asv_bridge.plugin"],
}


def fake_device_environment():
    """The variables that give a process, and its children, the fake device."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(FAKE_DEVICE), os.environ.get("PYTHONPATH")]))}


def kernel_source(seconds=10e-6, body=None):
    """A right copy kernel. `seconds` may be an expression of size_bytes; `body` replaces the spending."""
    return KERNEL.format(body=body or f"fake_device.spend({seconds})")


class ScratchProject:
    """Starts with its files written and nothing committed."""

    def __init__(self, root, suite=SUITE):
        self.root = repositories.repository(Path(root))
        self.write(
            {
                "asv.conf.json": json.dumps(ASV_CONF),
                "benchmarks/__init__.py": "import gpubench\n\nglobals().update(gpubench.asv_classes())\n",
                "benchmarks/suite.yaml": suite,
                "kernels/copy.py": kernel_source(),
                ".gitignore": "results/\nreports/\n.asv/\nenv/\nhtml/\n__pycache__/\n",
            }
        )

    def write(self, files):
        repositories.write(self.root, files)

    def commit(self, message="Change", seconds=None, files=None):
        """Commits everything, with the kernel set to take `seconds`. Returns the hash."""
        if seconds is not None:
            self.write({"kernels/copy.py": kernel_source(seconds)})
        return repositories.commit(self.root, message, files)

    def git(self, *arguments):
        return repositories.git(self.root, *arguments)

    def gpubench(self, *arguments, **options):
        """Runs the real command, and returns the CompletedProcess."""
        return self._module("gpubench", arguments, options)

    def asv(self, *arguments, **options):
        return self._module("asv", arguments, options)

    def _module(self, name, arguments, options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        command = [sys.executable, "-m", name, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, **options)
