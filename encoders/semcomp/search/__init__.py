"""Search by vectors and keywords: in an index, or exactly over a folder of embeddings."""

from semcomp.search.hits import Hit
from semcomp.search.index import Index

__all__ = ["Hit", "Index"]
