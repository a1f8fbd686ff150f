"""A PyTorch function. Its temporaries, and the copy into D, are timed with it."""

import torch


def kernel(context):
    def launch(operands):
        operands.d.torch().copy_(torch.relu(operands.a.torch() @ operands.b.torch()))

    return launch
