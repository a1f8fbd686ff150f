"""gpubench's public API. Everything that is not listed here is internal and may change."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpubench.kernels.context import Context
    from gpubench.kernels.contract import Operation, Plan
    from gpubench.kernels.operand import Operand, Operands
    from gpubench.model.errors import Unsupported
    from gpubench.model.gemm import Gemm
    from gpubench.model.problems import Memory

__all__ = ["Context", "Gemm", "Memory", "Operand", "Operands", "Operation", "Plan", "Unsupported"]

# Loaded on first use, so that importing gpubench costs nothing.
_HOMES = {
    "Context": "kernels.context",
    "Gemm": "model.gemm",
    "Memory": "model.problems",
    "Operand": "kernels.operand",
    "Operands": "kernels.operand",
    "Operation": "kernels.contract",
    "Plan": "kernels.contract",
    "Unsupported": "model.errors",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'gpubench' has no attribute '{name}'")
        return getattr(import_module(f"gpubench.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
