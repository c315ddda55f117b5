"""TorchServe's configuration and its launcher."""
