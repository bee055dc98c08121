"""Scores a model's answers, with intervals and paired tests."""
