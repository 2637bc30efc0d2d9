"""Parsing GloVe's and word2vec's text formats, a block of lines at a time."""

import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.io.files import MAX_LINE, Readable, flaw, raw_lines

BLOCK_CHARACTERS = 1 << 21

_REMEDY = "save the vectors as UTF-8 text, not in word2vec's binary format"


@dataclass
class VectorBlock:
    """Entries that follow one another. A row of `table` is not finite if its line has a value that is no number.

    Each of `warnings` ends a sentence that starts with the file's name.
    """

    tokens: list[str]
    lines: NDArray[np.int64]
    table: NDArray[np.float32]
    warnings: list[str]

    def vector(self, row: int) -> NDArray[np.float32]:
        return self.table[row].copy()


def parse_blocks(path: Path) -> Iterator[VectorBlock]:
    """Every entry of the file. The entries before a faulty line are given before its error is raised."""
    warnings: list[str] = []
    entries: list[tuple[int, str, str]] = []
    characters = 0
    try:
        for entry in _entries(path, warnings):
            entries.append(entry)
            characters += len(entry[1]) + len(entry[2])
            if characters >= BLOCK_CHARACTERS:
                yield _block(entries, [])
                entries, characters = [], 0
    except UserError:
        yield _block(entries, [])
        raise
    yield _block(entries, warnings)


def _block(entries: list[tuple[int, str, str]], warnings: list[str]) -> VectorBlock:
    lines = np.array([entry[0] for entry in entries], np.int64)
    table = _table([entry[2] for entry in entries]) if entries else np.empty((0, 0), np.float32)
    return VectorBlock([entry[1] for entry in entries], lines, table, warnings)


@np.errstate(over="ignore")
def _table(rows: list[str]) -> NDArray[np.float32]:
    try:
        # Through float64, as Python's `float` goes: rounding once would differ in a last bit now and then.
        values = pc.split_pattern(pa.array(rows, pa.string()), " ").flatten().cast(pa.float64())
        return values.to_numpy().astype(np.float32).reshape(len(rows), -1)
    except pa.ArrowInvalid:
        # Arrow does not say which rows are at fault.
        table = np.full((len(rows), rows[0].count(" ") + 1), np.nan, np.float32)
        for index, row in enumerate(rows):
            with suppress(ValueError):
                table[index] = np.array(row.split(" "), np.float32)
        return table


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _unzipped(path: Path) -> Readable:
    if not zipfile.is_zipfile(path):
        return path
    try:
        members = [member for member in zipfile.Path(path).iterdir() if member.is_file()]
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} cannot be read ({error}); check that the file is whole.") from None
    if len(members) != 1:
        raise UserError(f"{path} holds {len(members)} files; unpack it and pass one of them to --vectors.")
    return members[0]


def _lines(path: Path) -> Iterator[tuple[int, str, str | None]]:
    """The number of each line that is not blank, its text with spaces for tabs, and why it is no UTF-8 text."""
    for number, line in enumerate(raw_lines(_unzipped(path), remedy=_REMEDY), 1):
        if (cause := flaw(line, "utf-8", _REMEDY)) and (len(line) > MAX_LINE or "\0" in line):
            raise UserError(f"{path}, line {number}, {cause}")
        if not line.isspace():
            yield number, line.replace("\t", " ").rstrip(" \n"), cause


def _numbers_at_end(line: str) -> int:
    return len(list(takewhile(_is_number, reversed(line.lstrip(" ").split(" ")[1:]))))


def _lacks_token(line: str) -> bool:
    return line.startswith(" ") and all(map(_is_number, line.lstrip(" ").split(" ")))


def _entries(path: Path, warnings: list[str]) -> Iterator[tuple[int, str, str]]:
    """The line number, the token and the unparsed numbers of each entry. At the end, `warnings` is filled."""
    lines = _lines(path)
    head = [next(lines, (1, "", None))]
    number, line, cause = head[0]
    fields, promised = line.lstrip(" ").split(" "), None
    if len(fields) == 2 and all(field.isdecimal() and len(field) < 20 for field in fields):
        (promised, width), head = map(int, fields), []
    else:
        if _lacks_token(line):
            head += islice(lines, 1)
        width = max(_numbers_at_end(entry[1]) for entry in head)
    if width == 0:
        cause = cause or "is not a word and its numbers; pass GloVe or word2vec text."
        raise UserError(f"{path}, line {number}, {cause}")

    held = skipped = first_skipped = 0
    for number, line, cause in chain(head, lines):
        held += 1
        bare = line.lstrip(" ")
        *words, numbers = bare.split(" ", max(0, (spaces := bare.count(" ")) - width + 1))
        if (cause and _numbers_at_end(line) == width) or (spaces == width - 1 and _lacks_token(line)):
            skipped, first_skipped = skipped + 1, first_skipped or number
        elif cause:
            raise UserError(f"{path}, line {number}, {cause}")
        elif not words or (len(words) > 1 and (not words[-1] or (_is_number(words[-1]) and "." in words[-1]))):
            raise UserError(
                f"{path}, line {number}, has {len(line.split()) - 1} numbers or uneven spaces where the file has "
                f"{width} numbers, one space apart; mend or remove that line."
            )
        else:
            yield number, unicodedata.normalize("NFC", " ".join(words)), numbers
    if skipped:
        warnings.append(
            f"has a blank word, or one that is not UTF-8, in {skipped:,} of its {held:,} entries, first on line "
            f"{first_skipped}. Those are skipped; if the file has another encoding, save it as UTF-8."
        )
    if promised not in (None, held):
        warnings.append(f"holds {held:,} entries where its first line says {promised:,}; check that it is whole.")
