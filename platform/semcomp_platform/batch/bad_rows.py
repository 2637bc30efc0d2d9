"""The list of the rows that could not be read, or got no vector."""

import json
import logging
import shutil
from collections import Counter
from io import StringIO
from typing import IO, Any

from semcomp.io.atomic import atomic_write
from semcomp.io.parts import Record
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.faults import BadRow, refusing

MOST_UNREAD = 0.1
"""With more than this share of rows that cannot be read, the fault is the file's and not theirs."""

log = logging.getLogger(__name__)


def listing_of(output: AnyPath) -> AnyPath:
    return output.with_name(f"{output.name}.bad-rows.jsonl")


class BadRows:
    """Entries are gathered in the file `held`. Each has its `row`, and one that was not read its `line`, from 1."""

    def __init__(self, source: object, held: IO[str]) -> None:
        self.source, self.held = source, held
        self.clear()

    def clear(self) -> None:
        self.held.truncate(self.held.seek(0))
        self._unread: set[int] = set()
        self._first: BadRow | None = None

    def _add(self, entry: dict[str, Any]) -> None:
        self.held.write(json.dumps(entry) + "\n")

    def unreadable(self, bad: BadRow) -> None:
        self._add({"row": bad.row, "line": bad.line, "reason": f"It {bad.cause}"})
        self._unread.add(bad.row)
        self._first = self._first or bad

    def require_few(self, rows: int) -> None:
        if self._first and len(self._unread) > MOST_UNREAD * rows:
            refusing(self.source)(self._first)

    def _write(self, listing: AnyPath) -> None:
        self.held.seek(0)
        with atomic_write(listing) as draft, draft.open("w") as stream:
            shutil.copyfileobj(self.held, stream)

    def finish(self, records: list[Record], listing: AnyPath) -> Counter[str]:
        """Write the list, if there is anything in it, and give the job's counts."""
        total = Counter[str]()
        for record in records:
            reasons = {total["rows"] + row + 1: why for why, rows in record["unembedded"].items() for row in rows}
            for row in sorted(reasons.keys() - self._unread):
                self._add({"row": row, "reason": f"Its text {reasons[row]}"})
            total.update(record["counts"])
        # The workers took their null texts for blank ones.
        total.update(bad=len(self._unread), blank=-len(self._unread))
        if total["bad"] or total["blank"]:
            self._write(listing)
            log.warning(f"{total['blank']:,} blank and {total['bad']:,} bad rows have no vector; {listing} lists them.")
        return total


class NoBadRows(BadRows):
    """For a job that lists nothing: the first row that cannot be read is an error."""

    def __init__(self, source: object) -> None:
        super().__init__(source, StringIO())

    def unreadable(self, bad: BadRow) -> None:
        refusing(self.source)(bad)
