"""Sends a digest of a run to the targets that the config names."""
