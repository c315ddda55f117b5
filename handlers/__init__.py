"""TorchServe adapters: request in, library call, response out."""

# Where an archive keeps its bundle.
BUNDLE_FOLDER = "bundle"
# Marks a request for a known answer. It stays out of the metrics, and its answer names the worker.
PROBE_HEADER = "Befund-Probe"
