"""Divides rows into training data and a test set, or into folds."""
