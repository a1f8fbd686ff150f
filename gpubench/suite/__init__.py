"""YAML to checked, lazily expanded cases."""

from gpubench.suite.benchmark import Benchmark
from gpubench.suite.loading import load_suite
from gpubench.suite.suite import Suite
from gpubench.suite.writing import suite_text

__all__ = ["Benchmark", "Suite", "load_suite", "suite_text"]
