"""The compiled forms of words and encoders, which `encode` runs on a CPU."""
