"""What a model can be asked for, and what it says when it cannot."""

from collections.abc import Container
from typing import Literal

from semcomp.errors import UserError

Ability = Literal[
    "vectors", "labels", "pairs", "matching", "phrases", "states", "text", "parses", "gradient", "counting", "fitting"
]

_REFUSALS: dict[Ability, str] = {
    "vectors": "gives no vector for a single sentence; use predict, or a model that does, such as starter-embed-2",
    "labels": "gives no labels to single texts; use its vectors or, if it learned from pairs, give it [[a, b]]",
    "pairs": "takes no pairs; give it single texts, or train a recipe such as snli/lstm",
    "matching": "does not compare texts word by word; use starter-match",
    "phrases": "builds no tree, so it has nothing to say about phrases; use an encoder such as tree-lstm",
    "states": "has no state at each word; use an encoder such as bilstm or bytenet",
    "text": "has no decoder to write with; train a recipe such as books/language-model or books/vae",
    "parses": "is no parser; train a recipe such as treebank/pcfg",
    "gradient": "has no weight that learns by gradient; unfreeze its words or choose another encoder",
    "counting": "does not learn by counting; train it by gradient",
    "fitting": "holds no rows out for choices of its own; train a recipe such as table/classify",
}


def refusal(encoder: str, ability: Ability) -> UserError:
    return UserError(f"This {encoder} model {_REFUSALS[ability]}.")


def needed(ability: Ability, has: Container[Ability]) -> Ability:
    """Where a text's label is asked for, a parser gives its tree."""
    return "parses" if ability == "labels" and "parses" in has else ability
