"""Trees in Penn's bracketed format, `(3 (2 not) (1 bad))`, read and written without recursion."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.structure.trees import Tree

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_NAMES = "|".join(_BRACKETS)
_ESCAPED = re.compile(rf"\\([/*\\-])|-({_NAMES})-")
_UNSAFE = re.compile(rf"\\|-(?={_NAMES})|[()]")
_PIECE = re.compile(r"[()]|[^()\s]+", re.ASCII)
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=].+")
_METADATA = frozenset(["ID", "METADATA", "COMMENT"])
"""Of the Penn historical corpora and their kin, beside a sentence in its outer brackets."""
_MARKUP = "CODE"
"""Page numbers, speakers' turns and the like, anywhere in a tree."""
_BARE_TRACE = re.compile(r"[A-Z]\S* \*(T|ICH|arb|con|exp|pro)\*(-\d+)?|(C|W(NP|PP|QP|ADJP|ADVP)) 0")
"""A label and its word, where those corpora write a trace without `-NONE-`."""

MAX_TREE = 1 << 22
"""The most characters in one tree of a file."""


class LabelledTree(NamedTuple):
    """Tokens, their binary tree, and each node's label; None where the source gave the node none."""

    tokens: list[str]
    tree: Tree
    labels: list[str | None]


def unescape(token: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or _BRACKETS[match[2]], token)


def escape(token: str) -> str:
    return _UNSAFE.sub(lambda match: {"(": "-LRB-", ")": "-RRB-"}.get(match[0], "\\" + match[0]), token)


def split_trees(lines: Iterable[str], file: str) -> Iterator[tuple[int, str]]:
    """The text of each tree in a file, with the number of its first line."""
    held: list[str] = []
    depth = first = size = 0
    for number, line in enumerate(lines, 1):
        start = 0
        for match in re.finditer(r"[()]", line):
            if depth == 0:
                if match[0] == ")" or line[start : match.start()].strip():
                    raise _stray(file, number)
                first, start = number, match.start()
            depth += 1 if match[0] == "(" else -1
            if size + match.end() - start > MAX_TREE:
                raise _too_long(file, first)
            if depth == 0:
                yield first, "".join(held) + line[start : match.end()]
                held, size, start = [], 0, match.end()
        if depth:
            held.append(line[start:])
            if (size := size + len(held[-1])) > MAX_TREE:
                raise _too_long(file, first)
        elif line[start:].strip():
            raise _stray(file, number)
    if depth:
        raise UserError(f"{file}, line {first}, opens a bracket that is never closed; add the missing ')'.")


def _too_long(file: str, line: int) -> UserError:
    return UserError(
        f"{file}, line {line}, opens a bracket that is not closed within {MAX_TREE:,} characters; add the missing ')'."
    )


def _stray(file: str, line: int) -> UserError:
    return UserError(
        f"{file}, line {line}, has text or a ')' outside any tree; remove it, or write a bracket that "
        "belongs to a token as -LRB- or -RRB-."
    )


@dataclass
class _Open:
    label: str | None = None
    children: list[int] = field(default_factory=list)
    empty: bool = True
    dropped: bool = False


def read_tree(text: str, where: str = "The tree") -> LabelledTree:
    """Read one tree and make it binary.

    Traces and metadata go, with the parents that they leave empty. A unary chain becomes one node under its highest
    label. Three or more children are joined from the right, by nodes with no label.
    """
    tokens, tree, chains = read_chains(text, where)
    return LabelledTree(tokens, tree, [chain[-1] if chain else None for chain in chains])


class EmptyTree(UserError):
    """A tree of traces or metadata alone."""


def read_chains(text: str, where: str, most_tokens: int | None = None) -> tuple[list[str], Tree, list[list[str]]]:
    """`read_tree`, with all the labels of each node's unary chain, the lowest first."""
    tokens, tree, chains = list[str](), Tree([], []), list[list[str]]()

    def add(left: int, right: int) -> int:
        tree.left.append(left)
        tree.right.append(right)
        chains.append([])
        return len(chains) - 1

    stack = [_Open()]
    previous = ""
    for piece in _PIECE.findall(text):
        top = stack[-1]
        if piece == "(":
            top.empty = False
            stack.append(_Open(dropped=top.dropped))
        elif top is stack[0]:
            raise UserError(f"{where} has {piece!r} outside its brackets; remove it.")
        elif piece == ")":
            if top.empty:
                raise UserError(
                    f"{where} has brackets with no word inside; fill them in, or write a bracket that belongs "
                    "to a token as -LRB- or -RRB-."
                )
            stack.pop()
            if top.children:
                node = top.children.pop()
                while top.children:
                    node = add(top.children.pop(), node)
                if top.label:
                    chains[node].append(top.label)
                stack[-1].children.append(node)
        elif previous == "(":
            top.label = _FUNCTION_TAGS.sub("", piece)
            if piece == _MARKUP or (piece in _METADATA and len(stack) == 3 and stack[1].label in (None, "ROOT", "TOP")):
                top.dropped = True
        else:
            top.empty = False
            trace = top.label == "-NONE-" or (piece[0] in "*0" and _is_bare_trace(top.label, piece))
            if not (trace or top.dropped):
                if len(tokens) == most_tokens:
                    raise UserError(f"{where} has a tree of over {most_tokens:,} words; split it into sentences.")
                tokens.append(unescape(piece))
                top.children.append(add(-1, -1))
        previous = piece
    if len(stack) > 1:
        raise UserError(f"{where} opens a bracket that is never closed; add the missing ')'.")
    if len(stack[0].children) != 1:
        kind = UserError if tokens else EmptyTree
        raise kind(f"{where} holds {len(stack[0].children)} trees with words; give exactly one.")
    return tokens, tree, chains


def _is_bare_trace(label: str | None, word: str) -> bool:
    return bool(label and _BARE_TRACE.fullmatch(f"{_FUNCTION_TAGS.sub('', label)} {word}"))


def write_tree(tokens: Sequence[str], tree: Tree, labels: Sequence[str | None]) -> str:
    """The inverse of `read_tree`. White space in a label becomes `_`."""
    words, written = iter(tokens), {label: re.sub(r"\s+", "_", escape(label or "")) for label in set(labels)}
    pieces: list[str] = []
    pending: list[int | str] = [len(tree.left) - 1]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
            continue
        label = written[labels[node]]
        if tree.left[node] >= 0:
            pieces.append(f"({label} ")
            pending += [")", tree.right[node], " ", tree.left[node]]
        elif label or len(tree.left) == 1:
            pieces.append(f"({label or 'X'} {escape(next(words))})")
        else:
            # A bare word straight after an opening bracket would be read as its label.
            word = escape(next(words))
            pieces.append(f"(X {word})" if pieces[-1] == "( " else word)
    return "".join(pieces)


def read_bare_tree(text: str) -> tuple[list[str], Tree] | None:
    """From SNLI's binary parses, `( ( a dog ) runs )`, which have no labels. None if it is no such tree."""
    tokens, tree, stack, opened = [], Tree([], []), list[int](), []
    for piece in _PIECE.findall(text):
        if piece == "(":
            opened.append(len(stack))
            continue
        if piece != ")":
            tokens.append(unescape(piece) if "-" in piece or "\\" in piece else piece)
            left = right = -1
        elif not opened or not 0 < (children := len(stack) - opened.pop()) < 3:
            return None
        elif children == 1:
            continue
        else:
            right, left = stack.pop(), stack.pop()
        stack.append(len(tree.left))
        tree.left.append(left)
        tree.right.append(right)
    return (tokens, tree) if len(stack) == 1 and not opened else None
