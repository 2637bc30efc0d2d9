"""A model that runs from the arrays in its folder, with no PyTorch."""
