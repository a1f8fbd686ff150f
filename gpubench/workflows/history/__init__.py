"""`regressions`, `publish` and `ack`: the stored history, judged."""
