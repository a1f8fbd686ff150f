"""Judging two commits, or a history. Both explain what they find by its shapes and likely causes."""
