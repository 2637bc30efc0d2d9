"""The fused path on a CUDA device, in Triton."""
