"""Two commits: the verdict rule, what it finds summed up, and the search of `bisect`."""
