"""The deployments on Ray Serve."""
