"""A split's training part becomes a model. `protocol` says what a model is."""
