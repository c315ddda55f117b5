"""Score labelers and classifiers, with confidence intervals."""
