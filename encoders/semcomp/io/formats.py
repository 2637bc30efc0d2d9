"""Versioned JSON. A stored record is upgraded once, as it is read, so other code knows only the present form."""

from collections.abc import Callable
from typing import Any

from semcomp.errors import UserError, check_version
from semcomp.io.files import read_json, write_json
from semcomp.io.paths import AnyPath

Stored = dict[str, Any]


class Format:
    """Its first migration takes a record of version 1 to version 2, and so on."""

    def __init__(self, *migrations: Callable[[Stored], Stored]) -> None:
        self.migrations, self.version = migrations, 1 + len(migrations)

    def upgraded(self, stored: Any, where: object) -> Stored:
        """A record that lacks what its version must have is refused as damaged."""
        check_version(stored.get("format_version") if isinstance(stored, dict) else None, self.version, where)
        try:
            for migrate in self.migrations[stored["format_version"] - 1 :]:
                stored = migrate(stored)
        except (KeyError, TypeError, AttributeError):
            raise UserError(f"{where} is incomplete or damaged; restore it from a whole copy.") from None
        return self.stamped(stored)

    def stamped(self, record: Stored) -> Stored:
        return record | {"format_version": self.version}

    def read(self, path: AnyPath) -> Stored:
        return self.upgraded(read_json(path), path)

    def write(self, path: AnyPath, record: Stored) -> None:
        write_json(path, self.stamped(record))


def with_normalizer_version(holder: Stored) -> Stored:
    """For migrations from version 1, in which a `tokenizer` with no normaliser need not say so."""
    return holder | {"tokenizer": {"normalizer_version": 0} | holder["tokenizer"]}
