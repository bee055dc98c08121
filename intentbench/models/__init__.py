"""The models, and the code that builds and drives them. `protocol` says what a model is."""
