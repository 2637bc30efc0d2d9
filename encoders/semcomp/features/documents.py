"""The n-grams by which one line of a long text counts. In the TF-IDF of the whole, it is outweighed by the rest."""

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.text.edges import edge, stretches

BEGINNING, ENDING, KEYWORDS = KINDS = "beginning", "ending", "keywords"
"""The word n-grams of a text's edges; and which it has anywhere, each counting the same at any length."""
LONG, LONG_SHARE = 256, 0.02
_OCCURRENCES = 16, 3, 1


def are_documents(lengths: Indices) -> bool:
    """Whether a column, whose texts have so many tokens, has enough long ones to learn from."""
    return bool((lengths > LONG).mean() > LONG_SHARE)


def edge_parts(texts: Sentences, kind: str) -> list[tuple[Sentences, int]]:
    """Each part of the texts' beginnings or endings, and what an n-gram counts as there. The outermost count most."""
    parts = (stretches(texts, *bounds) for bounds in zip(*edge(texts, kind == ENDING), strict=True))
    return list(zip(parts, _OCCURRENCES, strict=True))
