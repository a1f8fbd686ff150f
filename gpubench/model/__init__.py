"""Frozen records, data types, metrics and cards' peaks: the words that every package shares."""
