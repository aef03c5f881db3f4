"""Splitting rows, and fitting models on the splits. No other package imports scikit-learn."""
