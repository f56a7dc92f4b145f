"""Guesses from names and types alone which columns hold personal data."""

from bridge.personal.guessing import looks_like
from bridge.personal.vocabulary import KINDS

__all__ = ["KINDS", "looks_like"]
