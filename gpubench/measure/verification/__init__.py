"""Is the output right? References, tolerances and the comparison."""
