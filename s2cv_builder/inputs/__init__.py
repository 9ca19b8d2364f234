"""Reads the tables, TOML files and folders that users give."""
