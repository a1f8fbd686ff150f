"""The history site: one page, small scripts, and data that is loaded when it is looked at."""

from gpubench.report.site.pages import write_site

__all__ = ["write_site"]
