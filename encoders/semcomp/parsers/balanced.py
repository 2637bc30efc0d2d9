"""Trees that need no syntax."""

from collections.abc import Sequence

from semcomp.parsers.parser import Parser
from semcomp.structure.trees import Forest, balanced


class BalancedParser(Parser):
    """Halves every span."""

    def parse_sentences(self, sentences: Sequence[Sequence[str]]) -> Forest:
        return Forest.of([balanced(len(tokens)) for tokens in sentences])
