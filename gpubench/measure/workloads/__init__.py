"""A problem as arrays: what to allocate, what to fill it with, and what must come out."""

from gpubench.kernels.contract import Plan
from gpubench.measure.workloads.custom import CustomWorkload
from gpubench.measure.workloads.gemm import GemmWorkload
from gpubench.measure.workloads.memory import MemoryWorkload
from gpubench.measure.workloads.workload import Workload
from gpubench.model.errors import Unsupported
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Custom, Memory, Problem, Runtime


def workload_for(problem: Problem, plan: Plan) -> Workload:
    if isinstance(problem, Gemm):
        return GemmWorkload(problem)
    if isinstance(problem, Memory):
        return MemoryWorkload(problem)
    if isinstance(problem, Custom):
        return CustomWorkload(problem, plan.operation)
    if isinstance(problem, Runtime):
        return Workload(problem, [])
    raise Unsupported("grouped GEMMs can be imported, but not run")
