"""Sentences on which two models disagree, with each model's label at every phrase."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from semcomp.errors import UserError
from semcomp.inference.decisions import decided
from semcomp.model import Model
from semcomp.serialization.loading import load_model
from semcomp.serialization.reference import find_model
from semcomp.text.tokens import tokenized
from semcomp_platform.reports.gather import Group

SENTENCES = 3
"""For each pair of models."""
RIVALS = 4
WORDS = range(3, 15)

log = logging.getLogger(__name__)


class Disagreement(NamedTuple):
    """For each model, the tree's phrases, each with its `label`, its `chance` and its place in a grid."""

    text: str
    gold: str
    labels: list[str]
    trees: dict[str, list[dict[str, Any]]]


def _opened(group: Group) -> Model | None:
    subject = group.runs[0].subject
    try:
        if find_model(subject.path).digest() == subject.digest:
            # The kept examples are texts, which say too little to a model that reads a row's columns apart.
            return None if (model := load_model(subject.path)).columns and model.task.reads_columns else model
        cause = f"The model at {subject.path} has changed since it was scored."
    except UserError as error:
        cause = str(error)
    log.warning(f"The report has none of {group.name}'s trees. {cause}")
    return None


def _placed(phrases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each phrase gets its `depth`. The words all reach down to the `last` row."""
    depths = [sum(a["start"] <= b["start"] and b["stop"] <= a["stop"] for a in phrases) for b in phrases]
    return [
        phrase | {"depth": depth, "last": max(depths), "chance": phrase["probabilities"][phrase["label"]]}
        for phrase, depth in zip(phrases, depths, strict=True)
    ]


def _tree(model: Model, result: dict[str, Any], other: dict[str, Any]) -> list[dict[str, Any]]:
    """A model that builds no tree labels the phrases of the other's, each as a text by itself."""
    if "phrases" in result:
        return _placed(result["phrases"])
    if "phrases" not in other or "entities" in result:
        return _placed([result | {"text": " ".join(result["tokens"]), "start": 0, "stop": 1}])
    spans = other["phrases"]
    verdicts = model.predict_tokens([other["tokens"][span["start"] : span["stop"]] for span in spans], abstain=False)
    return _placed([span | decided(verdict, 0) for span, verdict in zip(spans, verdicts, strict=True)])


def _likeliest(model: Model, texts: Sequence[str]) -> list[dict[str, Any]]:
    """As the model is scored: with no abstention."""
    return [decided(one, 0) for one in model.predict_tokens(tokenized(model.tokenizer, texts), abstain=False)]


def disagreements(groups: Sequence[Group]) -> Iterator[Disagreement]:
    """Between the first model of each corpus and the next few: the sentences on which they lie furthest apart."""
    rivals: dict[str | None, dict[str, Group]] = {}
    examples = {}
    for group in groups:
        for result in [one for one in group.runs[0].results.values() if one.details.get("examples")][:1]:
            rivals.setdefault(result.data, {})[group.name] = group
            examples[result.data] = result.details["examples"]
    for data, by_name in rivals.items():
        rows = [(text, gold) for text, gold in examples[data] if len(text.split()) in WORDS]
        if len(by_name) < 2 or not rows:
            continue
        models = {name: model for name in list(by_name)[: RIVALS + 1] if (model := _opened(by_name[name]))}
        said = {name: _likeliest(model, [text for text, _ in rows]) for name, model in models.items()}
        for second in list(models)[1:]:
            first = next(iter(models))
            pairs = [(*row, a, b) for row, a, b in zip(rows, said[first], said[second], strict=True)]
            pairs = [pair for pair in pairs if pair[2]["label"] != pair[3]["label"]]
            pairs.sort(key=lambda pair: _shared(pair[2]["probabilities"], pair[3]["probabilities"]))
            for text, gold, a, b in pairs[:SENTENCES]:
                trees = {first: _tree(models[first], a, b), second: _tree(models[second], b, a)}
                yield Disagreement(text, gold, models[first].labels, trees)


def _shared(first: dict[str, float], second: dict[str, float]) -> float:
    return sum(min(chance, second.get(label, 0)) for label, chance in first.items())
