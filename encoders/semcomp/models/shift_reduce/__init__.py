"""Encoders that build a tree by shifting words onto a stack and reducing them."""
