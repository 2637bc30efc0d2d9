"""The encoders, one file a system."""
