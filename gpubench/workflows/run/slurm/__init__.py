"""`run --slurm`: cuts a run into jobs, and sees each through to its end."""

from gpubench.workflows.run.slurm.dispatch import Layout, run_on_slurm
from gpubench.workflows.run.slurm.scheduler import Resources

__all__ = ["Layout", "Resources", "run_on_slurm"]
