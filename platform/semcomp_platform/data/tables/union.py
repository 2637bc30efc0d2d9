"""The columns of several files that are read as one table."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from semcomp.errors import UserError
from semcomp_platform.data.tables.columns import find_column


def _misfit(file: object, error: Exception) -> UserError:
    remedy = "give each column one type, or give the files one at a time"
    return UserError(f"{file} differs from the other tables ({str(error)[:200]}); {remedy}.")


class ColumnUnion:
    """Every column of any file, null where a file lacks it. The `wanted` ones are spelt as in the first."""

    def __init__(self, wanted: Mapping[str, str]) -> None:
        self.wanted, self.schema = wanted, pa.schema([])
        self._spellings: dict[str, str] = {}

    def _respelt(self, names: Sequence[str], file: object) -> list[str]:
        matched = {find_column(names, column, file): column for column in self.wanted}
        return [self._spellings.setdefault(matched[name], name) if name in matched else name for name in names]

    def add(self, added: pa.Schema, file: object) -> None:
        schema, added = self.schema, pa.schema(map(pa.Field.with_name, added, self._respelt(added.names, file)))
        try:
            if schema and set(added.names) != set(schema.names):
                schema, added = (pa.schema(field.with_nullable(True) for field in one) for one in (schema, added))
            self.schema = pa.unify_schemas([schema, added], promote_options="permissive")
        except pa.ArrowException as error:
            raise _misfit(file, error) from None

    def conformed(self, chunk: pa.Table, file: object) -> pa.Table:
        """Once every file has been added."""
        chunk, absent = chunk.rename_columns(self._respelt(chunk.column_names, file)), pa.nulls(len(chunk))
        if chunk.schema == self.schema:
            return chunk.replace_schema_metadata()
        try:
            columns = [chunk[name] if name in chunk.column_names else absent for name in self.schema.names]
            return pa.table(columns, self.schema.names).cast(self.schema)
        except pa.ArrowException as error:
            raise _misfit(file, error) from None
