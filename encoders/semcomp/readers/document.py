"""What a format's reader gives, and the passages that are made of it."""

from typing import Literal, NamedTuple

from semcomp.errors import UserError
from semcomp.text.passages import TITLE_CHARACTERS

TRAIL = " > "


class Unreadable(UserError):
    """The message follows the file's path, as in "is protected by a password"."""


class Block(NamedTuple):
    """A `line` is a list's item or a table's row, and a `term` is what the blocks after it define.

    `level` is a heading's, 1 at the top. `header` is the first row of a row's table.
    """

    text: str
    kind: Literal["paragraph", "heading", "term", "line", "code"] = "paragraph"
    level: int = 0
    page: int | None = None
    header: str = ""


class Content(NamedTuple):
    """`title` is the one that the file gives itself, if any."""

    blocks: list[Block]
    title: str = ""
    warning: str = ""


class Chunk(NamedTuple):
    """A passage, with the headings above it as in "Guide > Install", and in a PDF its page from 1."""

    text: str
    heading: str = ""
    page: int | None = None


class Document(NamedTuple):
    """`warning` says what part could not be read, and follows the file's path."""

    title: str
    chunks: list[Chunk]
    warning: str = ""

    def context(self, chunk: Chunk) -> str:
        """What a passage is read after: the title and its headings, less the middle ones if they are too long."""
        if not chunk.heading:
            return self.title
        parts = list(dict.fromkeys(filter(None, [self.title, *chunk.heading.split(TRAIL)])))
        while len(parts) > 2 and len(TRAIL.join(parts)) > TITLE_CHARACTERS:
            del parts[1]
        return TRAIL.join(parts)[:TITLE_CHARACTERS]
