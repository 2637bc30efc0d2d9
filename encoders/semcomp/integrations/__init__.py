"""Models in other libraries' terms. Each module needs an extra, and nothing else in the library imports them."""
