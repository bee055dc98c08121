"""Scores become a pass or a failure that explains itself."""
