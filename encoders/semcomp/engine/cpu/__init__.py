"""The fused path on a CPU."""
