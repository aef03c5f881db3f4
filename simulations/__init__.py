"""Seeded checks that intervals cover and tests hold their level. Run ``make simulate``."""
