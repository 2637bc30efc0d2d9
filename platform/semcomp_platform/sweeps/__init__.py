"""Sweeps: many runs of one recipe, on Ray Tune, over settings that Optuna chooses."""
