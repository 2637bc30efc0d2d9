"""The list of the rows that could not be read, or got no vector."""

import json
import logging
import shutil
from collections import Counter
from io import StringIO
from typing import IO, Any

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.files import NAME_ENCODING
from semcomp.io.parts import Record
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.faults import refusing

WRONG_ENCODING = 0.1
"""With more than this share of rows that do not decode, it is the file's encoding that is wrong."""

log = logging.getLogger(__name__)


def listing_of(output: AnyPath) -> AnyPath:
    return output.with_name(f"{output.name}.bad-rows.jsonl")


class BadRows:
    """Entries are gathered in the file `held`. One has a `line` of the input or a `row` of the output, both from 1."""

    def __init__(self, source: object, held: IO[str], keeps_rows: bool = False) -> None:
        self.source, self.held, self.keeps_rows = source, held, keeps_rows
        self.clear()

    def clear(self) -> None:
        self.held.truncate(self.held.seek(0))
        self.unread = self.undecoded = 0
        self._first_undecoded = ""
        self._kept: set[int] = set()

    def _add(self, entry: dict[str, Any]) -> None:
        self.held.write(json.dumps(entry) + "\n")

    def unreadable(self, line: int, cause: str) -> None:
        self._add({"line": line, "reason": f"It {cause}"})
        self.unread += 1
        if self.keeps_rows:
            self._kept.add(line)
        if NAME_ENCODING in cause:
            self.undecoded += 1
            self._first_undecoded = self._first_undecoded or f"{self.source}, line {line}, {cause}"

    def check_encoding(self, rows: int) -> None:
        if self.undecoded > WRONG_ENCODING * (rows + self.unread - len(self._kept)):
            raise UserError(self._first_undecoded)

    def write(self, listing: AnyPath) -> None:
        self.held.seek(0)
        with atomic_write(listing) as draft, draft.open("w") as stream:
            shutil.copyfileobj(self.held, stream)

    def finish(self, records: list[Record], listing: AnyPath) -> Counter[str]:
        """Write the list, if there is anything in it, and give the job's counts."""
        total = Counter[str]()
        for record in records:
            reasons = {total["rows"] + row + 1: why for why, rows in record["unembedded"].items() for row in rows}
            for row in sorted(reasons.keys() - self._kept):
                self._add({"row": row, "reason": f"Its text {reasons[row]}"})
            total.update(record["counts"])
        total.update(bad=self.unread, blank=-len(self._kept))
        if total["bad"] or total["blank"]:
            self.write(listing)
            log.warning(f"{total['blank']:,} blank and {total['bad']:,} bad rows have no vector; {listing} lists them.")
        return total


class NoBadRows(BadRows):
    """For a job that has nowhere to put a list: the first row that cannot be read is an error."""

    def __init__(self, source: object) -> None:
        super().__init__(source, StringIO())

    def unreadable(self, line: int, cause: str) -> None:
        refusing(self.source)(line, cause)
