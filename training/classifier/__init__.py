"""Train a DenseNet-121 on radiographs, or import one."""
