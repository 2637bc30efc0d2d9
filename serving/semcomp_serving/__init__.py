"""Models behind HTTP: one application that checks, queues and counts requests, on Ray Serve or under uvicorn alone."""
