"""A treebank sentence with its predicate negated: "It is dull." becomes "It is not dull."."""

from typing import Any

from semcomp.structure.trees import Tree

NEGATORS = {"not", "n't", "never", "no", "hardly", "barely"}
_COPULAS = {"is", "'s", "was", "are", "were"}
_DISQUALIFYING = NEGATORS | {"but", "nothing", "neither", "nor", "there"}
_LONGEST_SUBJECT = 8


def denied(row: dict[str, Any], signs: list[int]) -> dict[str, list[Any]] | None:
    """Its `tokens`, `left` and `right`, if it has a copula whose predicate ends it and has its sentiment.

    `signs` are those of the nodes' true grades. The copula and "not" make a phrase, as they do in the treebank.
    """
    tokens, left, right = row["tokens"], row["left"], row["right"]
    words = [token.lower() for token in tokens]
    if not signs[-1] or _DISQUALIFYING.intersection(words):
        return None
    spans = Tree(left, right).spans()
    for verb, predicate in reversed(list(zip(left, right, strict=True))):
        if verb < 0 or left[verb] >= 0:
            continue
        place, ends = spans[verb][0], not any(map(str.isalnum, words[spans[predicate][1] :]))
        has_subject = place <= _LONGEST_SUBJECT and any(map(str.isalnum, words[:place]))
        if words[place] in _COPULAS and has_subject and ends and signs[predicate] == signs[-1]:
            found = {"tokens": [*tokens[: place + 1], "not", *tokens[place + 1 :]]}
            for name, child in (("left", verb), ("right", verb + 1)):
                moved = [node + 2 * (node >= verb) for node in row[name]]
                found[name] = [*moved[: verb + 1], -1, child, *moved[verb + 1 :]]
            return found
    return None
