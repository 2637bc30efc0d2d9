"""These tests need neither Ray nor polars, so that `benchmarks/gpu.py` can run them on a bare GPU host."""

import os

import pytest
import torch


@pytest.fixture(scope="session")
def device():
    """`$SEMCOMP_TEST_DEVICE=cpu` rehearses the tests."""
    name = os.environ.get("SEMCOMP_TEST_DEVICE", "cuda")
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return name
