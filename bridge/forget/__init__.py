"""Releases or deletes what a source has written to Atlas."""
