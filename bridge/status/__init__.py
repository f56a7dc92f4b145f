"""Tells from Atlas alone how each source is doing, and which catalogs no source covers."""
