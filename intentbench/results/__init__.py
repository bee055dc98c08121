"""A model and a split become predictions with their provenance."""
