"""Words that are kept out of a corpus, so that a model can be tested on them."""

import re

from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.files import read_lines
from semcomp_platform.data.sources.directory import existing
from semcomp_platform.registry import EVALUATIONS, Unfit

SETS = ("rare-words", "simlex999", "wordsim353")


class HidingConfig(Config):
    without: str | None = Field(None, description=f"Words to leave out: a file of them, or one of {', '.join(SETS)}.")


def hidden_words(without: str | None) -> frozenset[str]:
    """In lower case. In a file they are parted by white space, commas or semicolons."""
    if without is None:
        return frozenset()
    if without in SETS:
        try:
            return frozenset(map(str.lower, EVALUATIONS.build(without).scored_texts()))
        except Unfit as error:
            cause = str(error).partition(", or give")[0]
            raise UserError(f"{cause}, or train on its words too with --set corpus.without=null.") from None
    lines = read_lines(existing(without, "corpus.without"), remedy="save it as UTF-8")
    if words := frozenset(word for line in lines for word in re.findall(r'[^\s,;"]+', line.lower())):
        return words
    raise UserError(f"{without} has no words to leave out; fill it in, or set corpus.without=null.")
