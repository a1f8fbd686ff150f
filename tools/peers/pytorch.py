"""PyTorch's own calls as gpubench kernels, so that both sides of a comparison share one timer."""

import torch

from gpubench.devices.arrays import host_bytes


def matmul(context):
    return lambda o: torch.matmul(o.a.torch(), o.b.torch(), out=o.d.torch())


def scaled_mm(context):
    def launch(o):
        d = o.d.torch()
        torch._scaled_mm(
            o.a.torch(), o.b.torch(), o.scale_a.torch(), o.scale_b.torch(), out_dtype=d.dtype, out=d
        )

    return launch


def transfer(context):
    def tensor(operand, kind):
        return (
            torch.from_numpy(host_bytes(operand.address, operand.size_bytes))
            if kind == "pinned"
            else operand.torch()
        )

    problem = context.problem
    return lambda o: tensor(o.out, problem.destination).copy_(tensor(o.x, problem.source), non_blocking=True)
