"""TorchServe adapters: request in, library call, response out."""

# Where an archive keeps its bundle.
BUNDLE_FOLDER = "bundle"
