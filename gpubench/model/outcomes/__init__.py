"""What a verb found, as its workflow hands it to its report."""
