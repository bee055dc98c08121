"""Trains a model to keep, from a bot's data and perhaps a log and its labelled sheets."""
