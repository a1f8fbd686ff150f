"""`gate`, `bisect` and `compare`: one commit against another."""
