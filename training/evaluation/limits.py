"""Limits that the commands need before they import any heavy library."""

RESAMPLES = 10_000
FEWEST_RESAMPLES = 100
MOST_RESAMPLES = 100_000
MOST_ROWS = 1_000_000
