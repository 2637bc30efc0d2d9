"""What a model is for, and texts to try on it. Both come from its labels' names, and neither from its training rows."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from semcomp.explanations.verdicts import POLARITY
from semcomp.inference.decisions import Prediction
from semcomp.text.marks import MarkedTokenizer
from semcomp.text.segmentation import words

if TYPE_CHECKING:
    from semcomp.inference.embedder import Embedder

EXAMPLES, LABELS_TRIED, LABELS_NAMED = 3, 32, 3
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAMELESS = re.compile(r"(label|class)?[\W\d_]*|.|yes|no|true|false|other|none", re.IGNORECASE)
_GRADE = re.compile(r"-?[\d.]+")


class Introduction(NamedTuple):
    purpose: str = ""
    examples: Sequence[str] = ()


def introduced(model: "Embedder", predict: Callable[[list[Any]], list[Prediction]]) -> Introduction:
    """`predict` gives the model's predictions for texts or rows, or an empty list if it has none."""
    abilities, labels = model.abilities, model.labels
    if "matching" in abilities:
        return Introduction("Scores how nearly two texts mean the same, word by word.")
    if "pairs" in abilities:
        graded = all(map(_GRADE.fullmatch, labels))
        return Introduction("Scores a pair of texts." if graded else f"Labels a pair of texts: {_listed(labels)}.")
    if "parses" in abilities:
        return Introduction("Parses a sentence into its phrases.")
    if "labels" not in abilities:
        return Introduction("Embeds texts, to rank and compare them by meaning.")
    if isinstance(model.tokenizer, MarkedTokenizer):
        return Introduction(f"Names the relation between two marked entities: {_listed(labels)}.")

    named = [label for label in labels if not _NAMELESS.fullmatch(label)]
    texts = {label: _about(label) for label in named[:: len(named) // LABELS_TRIED + 1]}
    items: list[Any] = [*texts.values()] or ["a few words"]
    if columns := getattr(model, "columns", None):
        items = [dict.fromkeys(columns.names) | {columns.texts[0]: text} for text in items]
    thing, predictions = "row" if columns else "text", predict(items)
    if not labels or any("probabilities" not in one for one in predictions):
        return Introduction(f"Gives a {thing} a number.")
    if all(label.lower() in POLARITY for label in labels):
        return Introduction(f"Rates a {thing}'s sentiment.")
    does = f"Gives a {thing} any of its labels" if any("labels" in one for one in predictions) else f"Labels a {thing}"
    return Introduction(f"{does}: {_listed(labels)}.", _examples(texts, predictions))


def _listed(labels: Sequence[str]) -> str:
    if len(labels) > LABELS_NAMED + 1:
        return f"{', '.join(labels[:LABELS_NAMED])} and {len(labels) - LABELS_NAMED:,} more"
    return ", ".join(labels)


def _about(label: str) -> str:
    """`lost_or_stolen_card` gives "Lost or stolen card", and `billing` gives "This is about billing."."""
    phrase = " ".join(words(_HUMP.sub(" ", label))).lower()
    return phrase.capitalize() if " " in phrase or not phrase.isascii() else f"This is about {phrase}."


def _examples(texts: dict[str, str], predictions: list[Prediction]) -> list[str]:
    """Of the texts that get the label that they were made from, the surest."""
    chances = {
        text: prediction["probabilities"][label]
        for (label, text), prediction in zip(texts.items(), predictions, strict=False)
        if label == prediction.get("label") or label in prediction.get("labels", ())
    }
    return sorted(chances, key=lambda text: -chances[text])[:EXAMPLES]
