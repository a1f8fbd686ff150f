"""The results folder: journals, asv's files, history and triage notes."""
