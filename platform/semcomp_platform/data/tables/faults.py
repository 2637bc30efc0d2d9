"""What becomes of a row that cannot be read, and of warnings about a table."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from semcomp.errors import UserError


class BadRow(NamedTuple):
    """Its place among the rows and its line, both from 1, and the end of a sentence about it."""

    row: int
    line: int
    cause: str


OnBadRow = Callable[[BadRow], None]
"""If it returns, the row keeps its place, with a null in each column."""

log = logging.getLogger("semcomp_platform.data.tables")
"""Every reader's, so that `dedupe_logs` and `capture_logs` see them all."""


def line_error(path: object, line: int, cause: str) -> UserError:
    return UserError(f"{path}, line {line}, {cause}")


def refusing(path: object) -> OnBadRow:
    def refuse(bad: BadRow) -> None:
        raise line_error(path, bad.line, bad.cause) from None

    return refuse


@contextmanager
def capture_logs() -> Iterator[list[tuple[int, str]]]:
    """Gathers each message and its level in place of logging it, for a worker's log reaches nobody."""
    said, level = list[tuple[int, str]](), log.level

    def hold(record: logging.LogRecord) -> bool:
        said.append((record.levelno, record.getMessage()))
        return False

    # Before any `dedupe_logs`, which would otherwise take the message for a repeat when it is logged.
    log.filters.insert(0, hold)
    log.setLevel(logging.INFO)
    try:
        yield said
    finally:
        log.setLevel(level)
        log.removeFilter(hold)


@contextmanager
def dedupe_logs() -> Iterator[list[str]]:
    """A message is logged once inside the block, though a table be read twice. The list gathers the warnings."""
    said, warnings = set[str](), list[str]()

    def is_new(record: logging.LogRecord) -> bool:
        if (message := record.getMessage()) in said:
            return False
        said.add(message)
        if record.levelno >= logging.WARNING:
            warnings.append(message)
        return True

    log.addFilter(is_new)
    try:
        yield warnings
    finally:
        log.removeFilter(is_new)
