"""Records pairs of unchanged code on this card, as the gate takes them, for tests/support/replay.py.

python -m tools.record_noise FILE.json.gz [PAIRS]
"""

import gzip
import json
import sys
from pathlib import Path

from gpubench.measure.worker import survey
from gpubench.model.case import Case, KernelRef
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Memory
from gpubench.model.progress import Progress
from gpubench.workflows.checkouts import BuiltCheckout
from gpubench.workflows.project import Project
from gpubench.workflows.runners.cases import CaseRunner
from gpubench.workflows.runners.protocol import Match

ROOT = Path(__file__).resolve().parents[1]
# The skinny shapes and the dot product are among the noisiest cases that are known.
SHAPES = [(1024, 1024, 1024), (4096, 4096, 4096), (4096, 1, 4096), (4096, 16, 4096), (14336, 16, 4096)]
SHAPES += [(2048, 256, 4096), (3072, 256, 4096)]
CASES = [
    *(Case("blas", Gemm(*shape, dtype="bf16", trans="TN"), KernelRef("blas")) for shape in SHAPES),
    Case("stream", Memory("dot", 2 << 20), KernelRef("gpubench/kernels/tracked/stream.py")),
]


def main(file, count="40"):
    project = Project.find(ROOT)
    device, checkout = survey(project.suite.backends)[0], BuiltCheckout(project, ROOT)
    runner, matches, pairs = CaseRunner(device, Progress()), [Match(case, case) for case in CASES], []
    for index in range(1, int(count) + 1):
        turns = {}
        for match, (pair,) in runner.pairs((checkout, checkout), matches, index, lambda _: 1):
            a, b = ([[sample_s * 1e6] for sample_s in side.samples_s] for side in (pair.base, pair.head))
            turns[f"{match.head.id}/graph"] = {"a": a, "b": b}
        pairs.append({"interleaved": turns})
        # After each, so that the recording may be cut short.
        recording = {"gpu": device.name, "unit": "us", "pairs": pairs}
        Path(file).write_bytes(gzip.compress(json.dumps(recording).encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
