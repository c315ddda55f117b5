"""Run the papers' comparisons on a hospital's own data."""
