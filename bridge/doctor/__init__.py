"""Tries everything that a sync needs, and writes nothing."""
