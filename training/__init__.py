"""PyTorch models, recipes and the training loop."""
