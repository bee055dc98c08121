"""Trains and saves a model, and answers messages with it: `train`, `predict` and `serve`."""
