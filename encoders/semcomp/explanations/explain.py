"""A prediction's explanation, in the characters of the text as it was typed."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import regex

from semcomp.explanations.documents import likely_lines, occlude_lines
from semcomp.explanations.notebook import Explained
from semcomp.explanations.occlusion import Judge, candidates, occlude
from semcomp.explanations.rows import ExplainedRow
from semcomp.explanations.turns import turns
from semcomp.explanations.verdicts import support_for, verdict_of
from semcomp.inference.decisions import Prediction, unread
from semcomp.parsers.parser import split_sentences
from semcomp.sentences import SECOND
from semcomp.structure.trees import offsets_of
from semcomp.text.columns import Columns, Row
from semcomp.text.marks import Marked
from semcomp.text.segmentation import CLOSERS, STOP
from semcomp.text.spans import Span, WholeWords
from semcomp.text.tokens import ONE_PASS, Tokenizer

UNSUPERVISED = "This model learned from whole texts alone, so its labels for phrases were never supervised."
_STOP, _CLOSER = regex.compile(STOP, regex.V1), regex.compile(f"[{CLOSERS}]")


class Predictor(Protocol):
    """What an explanation asks of a model."""

    tokenizer: Tokenizer
    columns: Columns | None

    @property
    def supervised_on_phrases(self) -> bool: ...
    def predict_tokens(self, texts: Sequence[Sequence[str]], abstain: bool = True) -> list[Prediction]: ...
    def predict_pair_tokens(self, texts: Sequence[Sequence[str]], abstain: bool = True) -> list[Prediction]: ...


class _Read(NamedTuple):
    """Each token has its characters among `places`. No span that is tried crosses the `bounds` of a column."""

    text: str
    tokens: list[str]
    cut: bool
    places: list[Span]
    bounds: list[Span]

    @classmethod
    def of(cls, tokenizer: Tokenizer, text: str) -> "_Read":
        tokens, cut = tokenizer(text)
        return cls(text, tokens, cut, tokenizer.spans(text), [(0, len(tokens))])


def explained(model: Predictor, item: str | Sequence[str] | Row, prediction: Prediction) -> Explained:
    """`item` is the text, row or pair that the prediction is of. Each of a pair is explained beside the other."""
    answer = partial(model.predict_tokens, abstain=False)
    if isinstance(item, str):
        found = _explanation(model, answer, _Read.of(model.tokenizer, item), prediction, True)
        return Explained(prediction, explanation=found)
    if isinstance(item, Mapping) and model.columns:
        row = ExplainedRow(model.columns, model.tokenizer, item, answer)
        read = _Read(row.text, row.tokens, row.cut, row.places, row.bounds)
        found = _explanation(model, row.judge, read, prediction, True)
        return Explained(prediction, explanation=row.with_columns(found, prediction))
    result, tokens = Explained(prediction), [model.tokenizer(text)[0] for text in item]
    for side, (prefix, text) in enumerate(zip(("", SECOND), item, strict=True)):

        def judge(texts: Sequence[Sequence[str]], side: int = side) -> list[Prediction]:
            pairs = ((tokens[0], text) if side else (text, tokens[1]) for text in texts)
            return model.predict_pair_tokens([text for pair in pairs for text in pair], abstain=False)

        result[f"{prefix}explanation"] = _explanation(model, judge, _Read.of(model.tokenizer, text), prediction, False)
    return result


def _sentence_spans(tokens: Sequence[str]) -> list[Span]:
    """As a parser cuts them, and after the stops of other scripts too."""
    plain = ["." if _STOP.fullmatch(token) else ")" if _CLOSER.fullmatch(token) else token for token in tokens]
    return list(pairwise(offsets_of([len(one) for one in split_sentences(plain)]).tolist()))


def _explanation(model: Predictor, judge: Judge, read: _Read, prediction: Prediction, alone: bool) -> dict[str, Any]:
    text, tokens, cut, places, bounds = read

    def typed(span: Span) -> dict[str, Any]:
        start, stop = places[span[0]][0], places[span[1] - 1][1]
        return {"text": text[start:stop], "start": start, "stop": stop}

    found: dict[str, Any] = {"text": text, "cut": cut, "token_spans": [list(span) for span in places]}
    found |= {"about": [], "sentences": [], "reasons": [], "turns": [], "token_effects": []}
    found["phrases_supervised"] = model.supervised_on_phrases
    found["notes"] = [UNSUPERVISED] if "phrases" in prediction and not found["phrases_supervised"] else []
    if cut:
        found["notes"].append(f"The model read the first {len(tokens):,} tokens alone.")
    if reason := unread(prediction):
        return found | {"notes": [reason]}

    # A part of a pair, or of a text with marked entities, has no answer of its own.
    divisible = alone and not isinstance(tokens, Marked)
    spans = [(first + a, first + b) for first, last in bounds for a, b in _sentence_spans(tokens[first:last])]
    if alone and spans:
        spans = spans if divisible else [(0, len(tokens))]
        said = judge([tokens[a:b] for a, b in spans]) if len(spans) > 1 else [prediction]
        found["sentences"] = [typed(span) | verdict_of(verdict) for span, verdict in zip(spans, said, strict=True)]
    if support := support_for(prediction):
        widened, whole = WholeWords(text, places), support.of(prediction)
        if divisible and model.tokenizer.reads_documents and len(tokens) > ONE_PASS:
            spans = likely_lines(judge, tokens, dict(zip(spans, said, strict=True)), support)
            reasons, found["token_effects"] = occlude_lines(judge, tokens, spans, widened, whole, support)
        else:
            # Leaving out a word such as "the" may move the answer only by changing the parse.
            trusted = prediction.get("phrases", ()) if found["phrases_supervised"] else ()
            agreeing = {widened(one["start"], one["stop"]) for one in trusted if one["label"] in support.labels}
            phrases = candidates(tokens, prediction, widened)
            tried = [(a, b) for a, b in phrases if not any(a < edge < b for edge, _ in bounds)]
            reasons, found["token_effects"] = occlude(judge, tokens, tried, agreeing, whole, support)
        found["reasons"] = [typed(span) | {"effect": effect} for span, effect in reasons]
        found["about"] = support.labels
        found["turns"] = [
            typed(turn.clause) | {"kind": turn.kind, "cue": typed(turn.cue), "before": turn.before, "after": turn.after}
            for turn in (turns(judge, tokens, spans) if support.labels and divisible else ())
        ]
    return found
