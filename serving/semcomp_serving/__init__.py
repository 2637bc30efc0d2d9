"""Models behind HTTP, on Ray Serve: a gateway that checks, queues and counts requests, and a deployment a model."""
