"""Labels, counts and the formulas over them. NumPy is the only dependency."""
