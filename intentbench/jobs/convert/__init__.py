"""Rewrites training data in another format."""
