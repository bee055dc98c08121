"""Joins the shards of a pytest run."""
