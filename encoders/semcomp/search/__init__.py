"""Search by vectors and keywords: in an index, or exactly over a folder of embeddings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semcomp.errors import naming_the_install
from semcomp.search.hits import Hit

if TYPE_CHECKING:
    from semcomp.search.index import Index

__all__ = ["Hit", "Index"]


def __getattr__(name: str) -> Any:
    """The light install may lack what an index needs."""
    if name != "Index":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with naming_the_install():
        return import_module(f"{__name__}.index").Index
