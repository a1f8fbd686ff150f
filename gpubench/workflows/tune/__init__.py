"""`tune`: the best candidate for each problem."""
