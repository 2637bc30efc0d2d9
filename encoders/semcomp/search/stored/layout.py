"""The table's columns: ours, and the user's under names that SQL can take."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from numbers import Real

import pyarrow as pa

from semcomp.errors import UserError

FIELDS = pa.schema(
    {
        "key": pa.string(),
        "row": pa.int64(),
        "digest": pa.string(),
        "position": pa.int32(),
        "passage": pa.string(),
        "title": pa.string(),
        "heading": pa.string(),
        "page": pa.int32(),
        "terms": pa.string(),
        "general": pa.binary(),
    }
)
"""`key`, `row`, `digest` and `title` are the document's, and `position` counts its passages from 0."""
VECTOR = "vector"
PLACE = ("heading", "page")
_LONGEST_TERM = 200


def key_of(value: object) -> str:
    """An id as text, so that 7, 7.0 and "7" are one document."""
    return str(int(value)) if isinstance(value, Real) and value % 1 == 0 else str(value)  # type: ignore[call-overload]


def stored_name(name: str) -> str:
    """No two names have the same, even to a reader that ignores case, and none is one of ours."""
    return f"c_{name}" if re.fullmatch("[a-z0-9_]+", name) else f"x_{name.encode().hex()}"


def as_token(term: str) -> str:
    """The full-text index splits at white space and changes nothing else. An n-gram starts with a space."""
    return "~".join(f".{term[:_LONGEST_TERM]}.".split())[1:-1] or "~"


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def plain_type(kind: pa.DataType) -> pa.DataType:
    """One type for the several ways in which Arrow may hold the same values."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if is_list(kind):
        return pa.list_(plain_type(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct({field.name: plain_type(field.type) for field in kind})
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.binary() if kind in (pa.large_binary(), pa.binary_view()) else kind


@dataclass(frozen=True)
class Layout:
    """The user's columns, and which of them hold a document's id, text and title. Files have no column of text.

    The text is stored as its passages alone, and in a hit or a filter its column stands for the passage.
    """

    schema: pa.Schema
    key: str
    text: str | None = None
    title: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", pa.schema({field.name: plain_type(field.type) for field in self.schema}))

    @property
    def stored(self) -> list[str]:
        return [name for name in self.schema.names if name != self.text or name == self.key]

    @property
    def sources(self) -> dict[str, str]:
        """For each of a hit's `columns`, the table's column that has it."""
        stored = set(self.stored)
        sources = {name: stored_name(name) if name in stored else "passage" for name in self.schema.names}
        return sources if self.text else sources | {name: name for name in PLACE if name not in sources}

    def table_schema(self, size: int) -> pa.Schema:
        columns = [pa.field(stored_name(name), self.schema.field(name).type) for name in self.stored]
        return pa.schema([*FIELDS, pa.field(VECTOR, pa.list_(pa.float16(), size)), *columns])

    def widened(self, schema: pa.Schema) -> Layout:
        """With that schema's columns too, each of a type that holds the values of both."""
        kinds = dict(zip(self.schema.names, self.schema.types, strict=True))
        for field in schema:
            old, new = kinds.get(field.name, pa.null()), plain_type(field.type)
            try:
                both = pa.unify_schemas([pa.schema({"": old}), pa.schema({"": new})], promote_options="permissive")
            except (pa.ArrowTypeError, pa.ArrowInvalid):
                raise UserError(
                    f"The index's column {field.name!r} holds {old}, and these rows have {new}; convert them."
                ) from None
            kinds[field.name] = both.types[0]
        return replace(self, schema=pa.schema(kinds))


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """A column that the rows lack is null."""
    names = set(rows.column_names)
    columns = [rows[one.name].cast(one.type) if one.name in names else pa.nulls(len(rows), one.type) for one in schema]
    return pa.table(columns, schema=schema)
