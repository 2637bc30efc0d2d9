"""Linear models on arrays alone: solvers, folds, stacking and label propagation."""
