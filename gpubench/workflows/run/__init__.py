"""`run`: what is missing at which commit, on which card, here or on a cluster."""
