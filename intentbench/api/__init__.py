"""The Python API. The commands and the pytest plugin are thin shells over it."""
