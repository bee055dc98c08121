"""Holds a score to its floor or its target."""
