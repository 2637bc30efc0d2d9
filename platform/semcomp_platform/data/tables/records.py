"""Where the records and cells of a delimited file begin and end."""

import re
from collections import deque
from collections.abc import Iterator

from semcomp.io.files import MAX_LINE
from semcomp_platform.data.tables.faults import BadRow

MAX_RECORD_LINES = 10_000
LONG_CELL_LINES = 20
"""With one column, any line looks like a row, so only a cell of more lines than this is suspect."""
NO_SEPARATOR = "\0"
"""Stands for the separator of a file with one column; no line holds it."""

_INSIDE = r'(?>(?:[^"]++|"")*)'
_QUOTED = re.compile(rf' *"({_INSIDE})" *')
_OPEN = re.compile(rf' *"{_INSIDE}\Z')


def unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


def split_cells(text: str, separator: str) -> list[str] | None:
    """The cells with their quotes; None if the last one's quote is still open, and none if `text` is several rows."""
    mark = re.escape(separator)
    pattern = re.compile(rf"{_QUOTED.pattern}(?={mark}|\Z)|[^{mark}\n]*")
    cells, position = [], 0
    while not _OPEN.match(text, position):
        match = pattern.match(text, position)
        assert match
        cells.append(match[0])
        position = match.end() + 1
        if position > len(text):
            return cells
        if text[position - 1] != separator:
            return []
    return None


class Records:
    """The records under a header of `width` cells.

    A comma-separated file follows RFC 4180. Most tab-separated files have no quoting, and their sentences hold lone
    quotes, so with `loose` a quote counts only where nothing else explains the text.

    swallowed:     the first and last line of each record whose lines look like rows of their own
    first_escaped: the first line that writes a quote as Spark and MySQL do, after a backslash
    """

    def __init__(self, lines: Iterator[tuple[int, str]], separator: str, width: int, loose: bool) -> None:
        self.lines, self.separator, self.width, self.loose = lines, separator, width, loose
        self.ahead: deque[tuple[int, str]] = deque()
        self.swallowed: list[tuple[int, int]] = []
        self.first_escaped: int | None = None
        mark = re.escape(separator)
        quoted = r'"(?>(?:[^"\\]++|\\.)*)"'
        bare = rf"[^{mark}]*+" if loose else rf'(?>(?:[^"\\{mark}]++|\\[^{mark}])*)'
        self._escaped_cell = re.compile(rf'(?:({quoted})|((?!"){bare}))({mark}|\Z)')

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while line := self._next():
            yield line

    def _next(self) -> tuple[int, str] | None:
        return self.ahead.popleft() if self.ahead else next(self.lines, None)

    def _standard(self, cells: list[str] | None) -> bool:
        """Whether they are a whole row that needs no backslash to explain its quotes."""
        if not cells or len(cells) != self.width:
            return False
        return all(_QUOTED.fullmatch(cell) or '\\"' not in cell or (self.loose and cell[0] != '"') for cell in cells)

    def _escaped(self, line: str) -> list[str] | None:
        """The values of a line in which every quote inside a cell has a backslash before it."""
        cells, position = [], 0
        while match := self._escaped_cell.match(line, position):
            value = match[1][1:-1] if match[1] else match[2]
            cells.append(re.sub(r'\\(["\\])', r"\1", value) if match[1] or not self.loose else value)
            if not match[3]:
                return cells if len(cells) == self.width else None
            position = match.end()
        return None

    def _look_like_rows(self, lines: list[str]) -> bool:
        """In prose a comma has a space after it, and between cells seldom."""
        if self.width == 1:
            return len(lines) > LONG_CELL_LINES
        between = re.compile(re.escape(self.separator) + ("(?! )" if len(lines) <= LONG_CELL_LINES else ""))
        alike = [len(between.findall(line)) >= self.width - 1 for line in lines[:-1] if line.strip()]
        return bool(alike) and alike[0] and sum(alike) >= 0.8 * len(alike)

    def cells(self, number: int, line: str) -> list[str]:
        """The values of the record that starts with `line`. Any further lines of it are consumed."""
        plain = line.split(self.separator)
        if '"' not in line:
            return plain
        held, cells = [(number, line)], split_cells(line, self.separator)
        if '\\"' in line and not self._standard(cells) and (escaped := self._escaped(line)):
            self.first_escaped = self.first_escaped or number
            return escaped
        size = len(line)
        while cells is None and len(held) < MAX_RECORD_LINES and size <= MAX_LINE and (following := self._next()):
            held.append(following)
            size += len(following[1])
            if '"' in following[1]:
                cells = split_cells("\n".join(text for _, text in held), self.separator)
        if not self.loose:
            if not cells:
                self.ahead.extendleft(reversed(held[1:]))
                raise BadRow(
                    f"opens a quote that is not closed at the end of a cell within {MAX_RECORD_LINES:,} lines and "
                    f'{MAX_LINE:,} characters; close it, and write a quote inside a quoted cell as "".'
                )
            if any(cell.startswith('"') and '\\"' in cell and not _QUOTED.fullmatch(cell) for cell in cells):
                raise BadRow('has \\" beside other ways of quoting; write each quote inside a quoted cell as "".')
            if self._look_like_rows([text for _, text in held]):
                self.swallowed.append((number, held[-1][0]))
            return [unquoted(cell) for cell in cells]
        rows_apart = all(text.count(self.separator) == self.width - 1 for _, text in held if text.strip())
        if rows_apart or not cells or len(cells) != self.width:
            self.ahead.extendleft(reversed(held[1:]))
            cells = plain
        elif self._look_like_rows([text for _, text in held]):
            self.swallowed.append((number, held[-1][0]))
        return [unquoted(cell) if re.search('""|\t|\n', cell) else cell for cell in cells]
