"""The names in an index's folder. A server tells an index from a model by them, with no need of pyarrow."""

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath

MANIFEST, TABLES, MODELS, STATISTICS = "index.json", "tables", "models", "statistics"
WORK = ".indexing"
"""The folder of what `semcomp index` has yet to publish."""


def is_index(folder: AnyPath) -> bool:
    return (folder / MANIFEST).is_file()


def refuse_unfinished(folder: AnyPath) -> None:
    """For a folder with no manifest."""
    if (folder / TABLES).is_dir() or (folder / WORK).is_dir():
        raise UserError(f"The index in {folder} is not finished; wait, or give its semcomp index command again.")
