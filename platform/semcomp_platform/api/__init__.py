"""The Python API. Each function takes its command's options as keywords, and imports what it needs when it runs."""
