"""Whether a TSV has quoting at all, and what is wrong where a file's quoting fails."""

from collections.abc import Iterable, Sequence

_RECENT_ROWS = 100
_MOSTLY = 0.8


def has_quoted_cells(lines: Iterable[str], width: int) -> bool:
    """Excel and pandas quote a TSV as they do a CSV. Most corpora do not, and their sentences hold lone quotes.

    A writer that quotes does so around a tab, a line break, a quote or (Excel) a comma, and leaves no quote bare.
    """
    needed = unclosed = False
    for line in lines:
        if '"' not in line:
            continue
        cells = line.removesuffix("\n").split("\t")
        if len(cells) != width and (unclosed or any(cell.startswith('"') for cell in cells)):
            return True
        if unclosed and not cells[0]:  # An indented line of a cell, as in a stack trace.
            return True
        for cell in cells:
            if '"' not in cell:
                continue
            inside = cell[1:].replace('""', "")
            if not cell.startswith('"') or '"' in inside[:-1]:
                return False
            unclosed |= not inside.endswith('"')
            needed |= '""' in cell[1:] or "," in cell
    return needed and not unclosed


def hides_rows(lines: Sequence[str], separator: str, record: list[str], rows: Sequence[Sequence[str | None]]) -> bool:
    """Whether a `record` of several lines is as well explained by two stray quotes.

    Each line must then be a whole row, and some column must go on as it does in `rows`: in known values, or counting.
    """
    if sum(line.count('"') for line in lines) != 2:
        return False
    split = [line.removesuffix("\n").split(separator) for line in lines if line.strip()]
    if len(split) < 2 or any(len(cells) != len(record) for cells in split):
        return False
    for index, column in enumerate(zip(*split, strict=True)):
        known = {row[index] for row in (*rows[-_RECENT_ROWS:], record)} - {""}
        if sum(cell in known for cell in column) >= _MOSTLY * len(column):
            return True
        if all(cell.isdecimal() and len(cell) < 20 for cell in column):
            first = int(column[0])
            if list(map(int, column)) == list(range(first, first + len(column))):
                return True
    return False


def quoting_fault(lines: Sequence[str]) -> str:
    """Why `csv.reader` gave up on the record of these lines, as the end of a sentence about the first."""
    if '\\"' in lines[0] or '\\"' in lines[-1]:
        remedy = """write it as "" (in Spark, with the option escape='"'), or save the table as Parquet"""
        return f"has a backslash before a quote, as Spark and MySQL write one; {remedy}."
    remedy = 'put quotes around the whole cell, and write each quote inside it as ""'
    return f"opens a quote that is not closed at the end of a cell; {remedy}."
