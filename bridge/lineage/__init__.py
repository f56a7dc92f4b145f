"""Draws lineage between the entities that the sources write."""
