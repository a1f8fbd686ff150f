"""git: commit order, merge bases and checkouts."""
