"""Trains models and collects their answers, using the cache and any cluster."""
