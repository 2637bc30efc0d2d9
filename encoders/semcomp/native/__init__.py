"""What compiled kernels are written with: numba's compilers, and SIMD vectors. None of it needs PyTorch."""
