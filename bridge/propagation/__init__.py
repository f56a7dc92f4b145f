"""Verifies and repairs what Atlas's tasks have propagated."""
