"""The asv plugin, and the suite as asv classes."""
