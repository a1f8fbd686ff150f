"""run, gate, bisect and tune, and where their workers run."""
