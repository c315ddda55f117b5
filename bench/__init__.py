"""Compare a bundle with the stock ways to run the same model."""
