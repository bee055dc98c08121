"""Wraps any intentbench model as a scikit-learn classifier."""
