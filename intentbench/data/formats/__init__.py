"""Readers for the files that bot teams have."""
