"""Side-by-side timings against peers. Run them with ``make bench``."""
