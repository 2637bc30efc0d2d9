"""One file or row as a document. A file's kind is its name's ending, and each kind has one reader."""

from pathlib import PurePosixPath

from semcomp.errors import UserError, is_out_of_memory
from semcomp.readers.cleaning import title_and_clean_body
from semcomp.readers.document import Chunk, Content, Document, Unreadable
from semcomp.readers.plain import decoded, read_text
from semcomp.readers.sections import sectioned
from semcomp.text.passages import split_evenly

VERSION = 1
"""Of the rules by which passages are made. When it changes, an index reads its source again."""

_ENDINGS = {
    "Markdown": ".md .markdown .mdown .mkd .mdx .rmd .qmd",
    "HTML": ".html .htm .xhtml",
    "text": ".txt .text .rst .adoc .asciidoc .org .tex",
    "PDF": ".pdf",
    "Word": ".docx",
}
KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
MAX_MEGABYTES = {"Markdown": 20, "HTML": 50, "text": 50, "PDF": 250, "Word": 250}


def kind_of(name: str) -> str | None:
    return KINDS.get(name[name.rfind(".") :].lower())


def checked_kind(name: str, size: int) -> str:
    if not (kind := kind_of(name)):
        raise Unreadable("is not Markdown, HTML, text, PDF or .docx")
    if size > MAX_MEGABYTES[kind] * 10**6:
        raise Unreadable(f"is over the limit of {MAX_MEGABYTES[kind]} MB for {kind}")
    if not size:
        raise Unreadable("is empty")
    return kind


def _content(data: bytes, kind: str, encoding: str) -> Content:
    match kind:
        case "Markdown":
            from semcomp.readers.markdown import read_markdown

            return read_markdown(decoded(data, encoding))
        case "HTML":
            from semcomp.readers.html import read_html

            return read_html(data, encoding)
        case "PDF":
            from semcomp.readers.pdf import read_pdf

            return read_pdf(data)
        case "Word":
            from semcomp.readers.word import read_word

            return read_word(data)
    return read_text(decoded(data, encoding))


def read_file(data: bytes, name: str, encoding: str = "utf-8") -> Document:
    """`encoding` is that of text, of Markdown, and of HTML that declares none."""
    kind = checked_kind(name, len(data))
    try:
        return sectioned(_content(data, kind, encoding), PurePosixPath(name).stem)
    except (UserError, ImportError):
        raise
    except Exception as error:  # On a damaged file the libraries raise errors of many types.
        if is_out_of_memory(error):
            raise
        raise Unreadable(f"is damaged, or is no {kind} file") from error


def read_row(title: str | None, text: str | None) -> Document:
    """Cut as `embed --passages` cuts it. A blank row has no passages."""
    title, body = title_and_clean_body(title, text)
    return Document(title, [Chunk(passage) for piece in split_evenly(body) if (passage := piece.strip())])
