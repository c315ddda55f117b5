"""Train a U-Net that finds the lung fields."""
