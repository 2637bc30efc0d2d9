"""The rules that a treebank uses, counted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from semcomp.config import Config
from semcomp.structure.parses import Parse

ROOT = "\troot"
FILE = "grammar.parquet"
_COLUMNS = ["fold", "rule", "parent", "first", "second", "count"]

RuleCounts = Counter[tuple[str, str, str, str]]
"""Of `binary` parent, left, right; `unary` top, bottom, categories; and `word` tag, word, "first" if it was.

A symbol is its category, a tab, and its context.
"""


class GrammarConfig(Config):
    parents: int = Field(1, ge=0, le=2, description="How many of its ancestors a category is marked with.")
    siblings: int = Field(1, ge=0, le=3, description="How many earlier children a rule remembers.")
    tag_parents: bool = Field(True, description="Whether tags are marked with their parent too.")


def category(symbol: str) -> str:
    return symbol.partition("\t")[0]


def count_rules(parses: Iterable[Parse], config: GrammarConfig) -> RuleCounts:
    """Parent annotation (Johnson 1998) and horizontal Markovisation (Klein and Manning 2003)."""
    counts: RuleCounts = Counter()
    for parse in parses:
        kinds, spans, (left, right) = parse.kinds(), parse.spans(), parse.tree
        pending: list[tuple[int, str, list[str], list[str]]] = [(len(kinds) - 1, ROOT, [], [])]
        while pending:
            node, top, above, before = pending.pop()
            chain = parse.categories[node] or "X" * (top == ROOT and left[node] >= 0)
            above = [*reversed(chain.split()), *above][: config.parents + 1]
            if left[node] < 0:
                word = spans[node][0]
                bottom = _symbol(parse.tags[word], above, config, True)
                counts["word", bottom, parse.tokens[word], "first" * (word == 0)] += 1
            else:
                bottom = _symbol(above[0], above[1:], config, False) if chain else top
                before = [kinds[left[node]], *([] if chain else before)][: config.siblings]
                children = []
                for child in (left[node], right[node]):
                    if left[child] >= 0 and not parse.categories[child]:
                        children.append(f"@{above[0]}\t{' '.join(above[1:])}\t{' '.join(before)}")
                    else:
                        children.append(_symbol(kinds[child], above, config, not parse.categories[child]))
                    pending.append((child, children[-1], above, before))
                counts["binary", bottom, children[0], children[1]] += 1
            counts["unary", top, bottom, chain] += 1
    return counts


def _symbol(name: str, above: list[str], config: GrammarConfig, is_tag: bool) -> str:
    return f"{name}\t{' '.join(above[: config.tag_parents if is_tag else config.parents])}"


def save_counts(folds: Sequence[RuleCounts], folder: Path) -> None:
    rows = [(fold, *rule, count) for fold, counts in enumerate(folds) for rule, count in sorted(counts.items())]
    pq.write_table(pa.table({name: [row[i] for row in rows] for i, name in enumerate(_COLUMNS)}), folder / FILE)


def load_counts(folds: int, folder: Path) -> list[RuleCounts]:
    try:
        columns = pq.ParquetFile(folder / FILE).read(_COLUMNS).to_pydict()
    except pa.ArrowInvalid:
        raise OSError(f"{FILE} is not whole") from None
    counts: list[RuleCounts] = [Counter() for _ in range(folds)]
    for fold, rule, parent, first, second, count in zip(*columns.values(), strict=True):
        counts[fold][rule, parent, first, second] = count
    return counts
