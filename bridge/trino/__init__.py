"""Keeps a `trino_*` twin of each classified Hive entity, so that Ranger masks in Trino what it masks in Hive."""
