"""A PDF's lines and outline, by pypdfium2."""

import ctypes
import math
import re
import threading
from contextlib import closing
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from semcomp.readers.document import Content, Unreadable
from semcomp.readers.layout import Bookmark, Line, blocks_of, printed_title, without_running_lines

MAX_PAGES, MAX_CHARACTERS = 10_000, 50_000_000

_LOCK = threading.Lock()
"""PDFium may be called by one thread at a time, even for different files."""
_LINE = re.compile("[^\r\n\ufffe\x02]*+[\ufffe\x02]|[^\r\n\ufffe\x02]++|[\r\n]++")
_HYPHENS = "\ufffe\x02"
"""PDFium's marks for a hyphen at a line's end, after which it gives no newline."""
_NO_TITLE = re.compile(r"(?i)|untitled.*|microsoft \w+ - .*|.*\.[a-z]{3,4}|powerpoint presentation|\(?anonymous\)?")
_GARBLED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_CAUSES = {raw.FPDF_ERR_PASSWORD: "is protected by a password", raw.FPDF_ERR_SECURITY: "is encrypted"}


def _place(text: pdfium.PdfTextPage, index: int, box: tuple[float, ...]) -> tuple[float, float, float]:
    """A character's size, its depth below the page's top, and the page's height, with "up" as the character stands."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(text, index)
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d)
    left, bottom, right, top = box
    if abs(matrix.c) > abs(matrix.d):
        return size, right - x.value if matrix.c > 0 else x.value - left, right - left
    return size, top - y.value, top - bottom


def _lines(page: pdfium.PdfPage) -> list[Line]:
    lines, start, box = [], 0, page.get_bbox()
    with closing(page.get_textpage()) as text:
        for line in _LINE.findall(text.get_text_range(errors="replace")):
            length = len(line.encode("utf-16-le")) // 2
            if line.strip():
                first, last = len(line) - len(line.lstrip()), len(line) - len(line.rstrip()) + 1
                # The median of three is neither a drop capital nor a footnote's mark.
                places = [_place(text, start + index, box) for index in (first, length // 2, length - last)]
                size, depth, height = sorted(places)[1]
                words = line[:-1] + "-" if line[-1] in _HYPHENS else line
                lines.append(Line(" ".join(words.split()), round(size, 1), depth, height))
            start += length
    return lines


def _page(document: pdfium.PdfDocument, index: int) -> tuple[list[Line], bool]:
    """Its lines, and whether it has a picture. One that is damaged, or whose font gives no letters, is a picture."""
    try:
        with closing(document[index]) as page:
            text = "".join(line.text for line in lines) if (lines := _lines(page)) else ""
            if len(_GARBLED.findall(text)) > len(text) / 2:
                return [], True
            drawn = [raw.FPDF_PAGEOBJ_IMAGE] if text else None
            return lines, len(text) < 500 and next(page.get_objects(drawn), None) is not None
    except pdfium.PdfiumError:
        return [], True


def _outline(document: pdfium.PdfDocument) -> list[Bookmark]:
    marks = []
    for mark in document.get_toc():
        if (target := mark.get_dest()) and (index := target.get_index()) is not None:
            try:
                marks.append(Bookmark(" ".join(mark.get_title().split()), mark.level + 1, index))
            except UnicodeError:
                continue
    return marks


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    named = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ", ".join(named[:10]) + (f" and {sum(map(len, runs[10:])):,} more" if runs[10:] else "")


def read_pdf(data: bytes) -> Content:
    with _LOCK:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            raise Unreadable(_CAUSES.get(error.err_code, "is damaged, or is no PDF file")) from None
        with closing(document):
            if len(document) > MAX_PAGES:
                raise Unreadable(f"is over the limit of {MAX_PAGES:,} pages")
            read, characters = [], 0
            for index in range(len(document)):
                read.append(_page(document, index))
                if (characters := characters + sum(len(line.text) for line in read[-1][0])) > MAX_CHARACTERS:
                    raise Unreadable(f"is over the limit of {MAX_CHARACTERS:,} characters")
            outline = _outline(document)
            try:
                title = document.get_metadata_value("Title").strip()
            except UnicodeError:
                title = ""
    pages = without_running_lines([lines for lines, _ in read])
    unread = [index + 1 for index, (_, pictured) in enumerate(read) if pictured and not pages[index]]
    if not any(pages):
        if unread:
            raise Unreadable("has no text: it may be a scan, which needs OCR")
        pages = [lines for lines, _ in read]
    warning = f"has no text on page{'s' * (len(unread) > 1)} {_ranges(unread)}, which may need OCR" if unread else ""
    title = printed_title(pages) if _NO_TITLE.fullmatch(title) else title
    return Content(blocks_of(pages, outline), title, warning)
