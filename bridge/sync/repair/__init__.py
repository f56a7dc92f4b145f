"""Mends what races, hooks and earlier releases have left in Atlas, so that planning meets one entity for each name."""
