"""Token patterns that never end inside a grapheme."""

import re
import unicodedata
from functools import cache

from semcomp.text.normalization.rules import FLAG_LETTERS, JOINER, PICTURES, TAGS, TONES


@cache
def keeping_graphemes(token: re.Pattern[str]) -> re.Pattern[str]:
    """A token goes on through an emoji's parts, and through combining marks, which Python's `\\w` leaves out."""
    marks = "".join(mark for mark in map(chr, range(0x300, 0x1F000)) if unicodedata.category(mark)[0] == "M")
    rest = rf"(?<=[{PICTURES}])[{TONES}] | [{TAGS}] | {JOINER}[{PICTURES}] | (?=[^\x00-\u02ff])[{marks}]\w*+"
    return re.compile(f"(?: [{FLAG_LETTERS}]{{2}} | {token.pattern} ) (?> (?: {rest} )* )", token.flags)
