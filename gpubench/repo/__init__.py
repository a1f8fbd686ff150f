"""git: commit order, merge bases and checkouts."""

from gpubench.repo.config import Config
from gpubench.repo.repository import Repo

__all__ = ["Config", "Repo"]
