"""The optimiser: PyTorch's updates for dense weights, and row-wise AdaGrad for tables."""
