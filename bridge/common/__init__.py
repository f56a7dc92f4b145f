"""Plumbing that knows nothing of catalogs: errors, the masking of secrets, text, files and batches."""
