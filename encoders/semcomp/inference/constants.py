"""Constants of the parts that have both a PyTorch form and a compiled one."""

NEAR, FAR = 8, 24
"""In `RoleBinding`, attention has a bias for each distance up to `NEAR`, and loses 1 for each token beyond `FAR`."""
SOFTNESS = 16

HEAD_SETTINGS, HEAD_WEIGHTS = "head.json", "head.safetensors"
"""The files of a `LinearHead`."""

SHIFTS = (-1, 1, -2, 2)
"""In `WordMatch`, two words are compared by their neighbours at these distances too."""
MAPS = 5 + len(SHIFTS)
SHARPNESS = 10
"""Multiplies the learned weights of the maps, so that they move as fast as the others do."""
