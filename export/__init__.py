"""From a checkpoint to a checked ONNX bundle to a TorchServe archive."""
