"""Syntactic parses: a binary tree whose labels keep every bracket of the treebank's own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.structure.brackets import escape, read_chains
from semcomp.structure.trees import Forest, Tree

WRAPPERS = frozenset(["ROOT", "TOP"])

Bracket = tuple[str, int, int]
"""A label, its first token, and the one after its last."""


class Parse(NamedTuple):
    """A tag for each token, and for each node its `categories`: a unary chain from the top, parted by spaces.

    A node has none if it only makes the tree binary, or if it is a word with nothing but its tag above it.
    """

    tokens: list[str]
    tags: list[str]
    tree: Tree
    categories: list[str]

    def spans(self) -> list[tuple[int, int]]:
        return self.tree.spans()

    def brackets(self) -> Iterator[Bracket]:
        """Inner ones first. Tags are no brackets."""
        for chain, (start, stop) in zip(self.categories, self.spans(), strict=True):
            yield from ((label, start, stop) for label in reversed(chain.split()))

    def kinds(self) -> list[str]:
        """What each node is to its parent: its highest category, else its tag, else `@NP` for the rest of an NP."""
        kinds, within, tags = [""] * len(self.categories), ["X"] * len(self.categories), reversed(self.tags)
        for node in reversed(range(len(kinds))):
            chain = self.categories[node].split()
            if self.tree.left[node] < 0:
                kinds[node] = [*chain, next(tags)][0]
            else:
                kinds[node] = chain[0] if chain else f"@{within[node]}"
                within[self.tree.left[node]] = within[self.tree.right[node]] = chain[-1] if chain else within[node]
        return kinds

    def written(self) -> str:
        """In Penn's brackets. Several sentences stand in one more pair, with no label."""
        opened, closed = [""] * len(self.tokens), [0] * len(self.tokens)
        for label, start, stop in self.brackets():
            opened[start], closed[stop - 1] = f"({label} {opened[start]}", closed[stop - 1] + 1
        words = zip(opened, self.tags, self.tokens, closed, strict=True)
        text = " ".join(f"{before}({tag} {escape(token)}){')' * after}" for before, tag, token, after in words)
        return text if self.categories[-1] or len(self.tokens) == 1 else f"( {text})"


def read_parse(text: str, where: str = "The tree", most_tokens: int | None = None) -> Parse:
    """As `read_tree` reads it. An outer ROOT or TOP goes, as an outer bracket with no label does."""
    tokens, tree, chains = read_chains(text, where, most_tokens=most_tokens)
    leaves = [chain for chain, left in zip(chains, tree.left, strict=True) if left < 0]
    if not all(leaves):
        word = tokens[leaves.index([])]
        raise UserError(f"{where} has the word {word!r} without a tag; write each word as (TAG word).")
    tags = [chain.pop(0) for chain in leaves]
    if chains[-1] and chains[-1][-1].upper() in WRAPPERS:
        chains[-1].pop()
    return Parse(tokens, tags, tree, [" ".join(reversed(chain)) for chain in chains])


def joined(parses: Sequence[Parse]) -> Parse:
    """From left to right, under nodes with no category."""
    tree = Forest.of([parse.tree for parse in parses]).joined([len(parses)])[0]
    categories = [chain for index, parse in enumerate(parses) for chain in parse.categories + [""] * (index > 0)]
    tokens, tags = ([word for parse in parses for word in getattr(parse, name)] for name in ("tokens", "tags"))
    return Parse(tokens, tags, tree, categories)
