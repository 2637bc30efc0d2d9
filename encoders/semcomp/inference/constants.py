"""Constants of the equations that have both a PyTorch form and a compiled one."""

NEAR, FAR = 8, 24
"""In `RoleBinding`, attention has a bias for each distance up to `NEAR`, and loses 1 for each token beyond `FAR`."""
SOFTNESS = 16
