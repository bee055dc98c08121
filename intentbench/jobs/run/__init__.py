"""Trains and scores models, and says which is better."""
