"""Times two marked parts of a function. Uses PyTorch, on the GPU if there is one."""

import torch

import gpubench

size = 4096 if torch.cuda.is_available() else 256
x = torch.rand(size, size, device="cuda" if torch.cuda.is_available() else "cpu")


def step():
    weights = torch.rand_like(x)  # not marked, so not timed
    with gpubench.section("matmul"):
        y = x @ weights
    with gpubench.section("softmax"):
        y.softmax(dim=1)


print(gpubench.timeit(step, iterations=20, flops=2 * size**3, extra={"rows/s": lambda s: round(size / s)}))
