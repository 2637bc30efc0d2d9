"""Small indexes, built through the library alone."""

import pyarrow as pa

from semcomp.io.locks import claimed
from semcomp.io.paths import as_path
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.given import as_records, as_table
from semcomp.search.stored.layout import Layout
from semcomp.search.stored.rows import RowMaker
from semcomp.serialization.reference import find_model
from support.untrained import untrained


def small_model(folder, seed=0):
    """Its vectors mean nothing, and it loads at once."""
    untrained(words={"name": "table", "size": 16}, seed=seed).save(folder / "model")
    return folder / "model"


def build(folder, rows, model="starter-embed-2", languages=None):
    """The rows have an `id`, a `text` and perhaps a `title`. An index that is there is replaced."""
    folder, table = as_path(folder), rows if isinstance(rows, pa.Table) else as_table(rows)
    layout = Layout(table.schema, "id", "text", "title" if "title" in table.column_names else None)
    parts = find_model(model), languages or {"en": 1.0}, layout
    with claimed(folder, inside=True, wait=True):
        draft = Draft.rebuild(folder, *parts)
        draft.append([RowMaker(*parts)(*as_records(table, layout, 1))])
        draft.publish()
    return folder


def ids(hits):
    return [hit["columns"]["id"] for hit in hits]
