"""Lets asv run the benchmarks of suite.yaml."""

import gpubench

globals().update(gpubench.asv_classes())
