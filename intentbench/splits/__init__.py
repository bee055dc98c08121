"""Rows become a training part and a test set."""
