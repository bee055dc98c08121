"""Our models as a scikit-learn classifier."""
