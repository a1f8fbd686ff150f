"""The results folder: journals, asv's files, history and triage notes."""

from gpubench.store.store import Store
from gpubench.store.writer import Writer

__all__ = ["Store", "Writer"]
