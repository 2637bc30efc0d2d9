"""What prediction needs beside a model's weights, and compiled `encode` on a CPU. None of it needs PyTorch."""
