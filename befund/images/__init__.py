"""Read radiographs and cut their crops, once, for training and serving alike."""
