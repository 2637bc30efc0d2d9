"""scikit-learn estimators over `run` and `load`."""
