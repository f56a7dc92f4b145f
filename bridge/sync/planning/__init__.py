"""Decides what to write. Nothing here does I/O, and import-linter holds it so."""
