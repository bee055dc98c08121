"""Keeps a trained model, and uses it."""
