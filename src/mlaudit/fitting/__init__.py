"""Fitting models, and asking them about rows. Only this and ``resampling`` import scikit-learn."""
