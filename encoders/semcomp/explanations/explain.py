"""A prediction's explanation, in the characters of the text as it was typed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from semcomp.explanations.notebook import Explained
from semcomp.explanations.occlusion import Judge, candidates, occlude
from semcomp.explanations.turns import turns
from semcomp.explanations.verdicts import support_for, verdict_of
from semcomp.parsers.parser import split_sentences
from semcomp.sentences import SECOND
from semcomp.structure.trees import offsets_of
from semcomp.tasks.task import Prediction
from semcomp.text.marks import Marked
from semcomp.text.spans import Span

if TYPE_CHECKING:
    from semcomp.model import Model

UNSUPERVISED = "This model learned from whole texts alone, so its labels for phrases were never supervised."


def supervised_on_phrases(model: Model) -> bool:
    """Whether its corpus labelled phrases, and it learned from them."""
    scored = any("phrase_accuracy" in metrics for metrics in model.about.get("metrics", {}).values())
    return model.task.parses or (scored and bool(model.config.task.get("phrases", 1)))


def explained(model: Model, item: str | Sequence[str], prediction: Prediction) -> Explained:
    """`item` is the text or the pair that the prediction is of. Each of a pair is explained beside the other."""
    if isinstance(item, str):
        return Explained(prediction, explanation=_explanation(model, model.predict_tokens, item, prediction, True))
    result, tokens = Explained(prediction), [model.tokenizer(text)[0] for text in item]
    for side, (prefix, text) in enumerate(zip(("", SECOND), item, strict=True)):

        def judge(texts: Sequence[Sequence[str]], side: int = side) -> list[Prediction]:
            pairs = ((tokens[0], own) if side else (own, tokens[1]) for own in texts)
            return model.predict_pair_tokens([own for pair in pairs for own in pair])

        result[f"{prefix}explanation"] = _explanation(model, judge, text, prediction, False)
    return result


def _explanation(model: Model, judge: Judge, text: str, prediction: Prediction, alone: bool) -> dict[str, Any]:
    (tokens, cut), places = model.tokenizer(text), model.tokenizer.spans(text)

    def typed(span: Span) -> dict[str, Any]:
        start, stop = places[span[0]][0], places[span[1] - 1][1]
        return {"text": text[start:stop], "start": start, "stop": stop}

    found: dict[str, Any] = {"text": text, "cut": cut, "token_spans": [list(span) for span in places]}
    found |= {"about": [], "sentences": [], "reasons": [], "turns": [], "token_effects": []}
    found["phrases_supervised"] = supervised_on_phrases(model)
    found["notes"] = [UNSUPERVISED] if "phrases" in prediction and not found["phrases_supervised"] else []
    if cut:
        found["notes"].append(f"The model read the first {len(tokens):,} tokens alone.")

    # A part of a pair, or of a text with marked entities, has no answer of its own.
    divisible = alone and not isinstance(tokens, Marked)
    spans = list(pairwise(offsets_of([len(one) for one in split_sentences(tokens)]).tolist()))
    if alone:
        spans = spans if divisible else [(0, len(tokens))]
        said = judge([tokens[a:b] for a, b in spans]) if len(spans) > 1 else [prediction]
        found["sentences"] = [typed(span) | verdict_of(own) for span, own in zip(spans, said, strict=True)]
    if support := support_for(prediction):
        # Leaving out a word such as "the" may move the answer only by changing the parse.
        trusted = prediction.get("phrases", ()) if found["phrases_supervised"] else ()
        agreeing = {(one["start"], one["stop"]) for one in trusted if one["label"] in support.labels}
        tried = candidates(tokens, prediction)
        reasons, found["token_effects"] = occlude(judge, tokens, tried, agreeing, support.of(prediction), support)
        found["reasons"] = [typed(span) | {"effect": effect} for span, effect in reasons]
        found["about"] = support.labels
        found["turns"] = [
            typed(turn.clause) | {"kind": turn.kind, "cue": typed(turn.cue), "before": turn.before, "after": turn.after}
            for turn in (turns(judge, tokens, spans) if support.labels and divisible else ())
        ]
    return found
