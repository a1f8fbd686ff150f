"""The worker process: fill inputs, verify, warm up, sample."""
