"""Verdicts, steps and likely causes."""
