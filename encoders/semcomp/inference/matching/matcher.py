"""Scores and results for pairs of texts, from either form of a matcher's network."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.inference.decisions import Prediction, abstained
from semcomp.inference.matching.excerpts import SHORTEST, excerpts
from semcomp.inference.matching.judge import Head, Judge, Judgements
from semcomp.sentences import SECOND, Sentences, cut_by_tokens
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.spans import WholeWords, verbatim
from semcomp.text.tokens import MOST_IN_ONE_PASS, Tokenizer, Typed, unpaired

Texts = Sequence[Sequence[str]]
"""The tokens of each text. Each pair is two neighbours."""

_TOKENS = 1024
"""The most in a batch of pairs: few enough for its states to stay in the cache."""
_BATCHES = 64
"""Threads join after this many batches, so that an interrupt can be handled."""


def sigmoid(logits: NDArray) -> NDArray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


@contextmanager
def _not_collecting() -> Iterator[None]:
    """The results' many lists form no cycle, and would set off full collections that take a third of the time."""
    # Only the thread that turns it on again may turn it off.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _in_turn(work: Callable[[int], None], count: int) -> None:
    for index in range(count):
        work(index)


def _distinct(texts: Texts) -> tuple[Texts, Indices]:
    """And the pairs, as [2, pairs] indices of those."""
    seen: dict[tuple[str, ...], int] = {}
    places = [seen.setdefault(tuple(tokens[:MOST_IN_ONE_PASS]), len(seen)) for tokens in texts]
    return list(seen), np.array(places, np.int64).reshape(-1, 2).T


def _marked(logits: Sequence[Sequence[float]], score: float) -> list[list[bool]]:
    """Which tokens of each text of a pair differ. Where the texts do, that is at least the likeliest token."""
    least = min(0.0, max(map(max, logits))) if score < 0.5 else 0.0
    return [[logit >= least for logit in side] for side in logits]


@dataclass(frozen=True)
class Matcher:
    """`unreadable` gives, for each text's tokens, why the model cannot read them or else None.

    `in_parallel(work, count)` calls `work` on each index.
    """

    tokenizer: Tokenizer
    judge: Judge
    unreadable: Callable[[Texts], list[str | None]]
    in_parallel: Callable[[Callable[[int], None], int], None] = _in_turn

    def scores(self, pairs: Iterable[Sequence[str]], head: Head = "same") -> NDArray[np.float32]:
        """For each pair of texts, its score from 0 to 1 and nothing else; NaN if it has a blank text or would get none
        from `predict`. With the head `relevance`, how well the second text answers the first."""
        if head not in ("same", "relevance"):
            raise UserError(f"There is no head {head!r}; choose same or relevance.")
        texts = list(unpaired(pairs))
        for place, text in enumerate(texts):
            if not isinstance(text, str):
                raise UserError(f"The text at index {place // 2} is {type(text).__name__}; pass strings only.")
        split = {text: self.tokenizer(text)[0] for text in set(texts)}
        return sigmoid(self.logits([split[text] for text in texts], head))

    def logits(self, texts: Texts, head: Head, abstain: bool = True) -> NDArray[np.float32]:
        """NaN for a pair on which it abstains."""
        (distinct, pairs), logits = _distinct(texts), np.full(len(texts) // 2, np.nan, np.float32)
        reasons = self._reasons(texts, distinct, pairs, head) if abstain else [None] * len(logits)
        for batch, judged in self._judged(distinct, pairs, reasons, head, detailed=False):
            logits[batch] = self._lowered(judged.logits, distinct, pairs[:, batch]) if head == "same" else judged.logits
        return logits

    @_not_collecting()
    def predict(self, texts: Texts, abstain: bool = True) -> list[Prediction]:
        """Each pair's `score`, `alignment`, and the spans of its texts that differ."""
        distinct, pairs = _distinct(texts)
        reasons = self._reasons(texts, distinct, pairs, "same") if abstain else [None] * pairs.shape[1]
        results: list[Prediction] = [
            {"score": None, "differences": [], f"{SECOND}differences": []}
            | {"tokens": list(first), f"{SECOND}tokens": list(second), "alignment": []}
            for first, second in zip(texts[::2], texts[1::2], strict=True)
        ]
        lengths = np.array(list(map(len, distinct)), np.int64)[pairs]
        for batch, judged in self._judged(distinct, pairs, reasons, "same", detailed=True):
            (firsts, seconds), differences = lengths[:, batch], judged.differences.tolist()
            cells, starts = offsets_of(firsts * seconds).tolist(), offsets_of([*firsts, *seconds]).tolist()
            scores = sigmoid(self._lowered(judged.logits, distinct, pairs[:, batch])).tolist()
            for place, (index, score) in enumerate(zip(batch.tolist(), scores, strict=True)):
                alignment = judged.alignments[cells[place] : cells[place + 1]].reshape(seconds[place], -1)
                (result := results[index]).update(score=score, alignment=alignment.tolist())
                sides = [differences[starts[text] : starts[text + 1]] for text in (place, place + len(batch))]
                for side, (prefix, marks) in enumerate(zip(("", SECOND), _marked(sides, score), strict=True)):
                    if any(marks):
                        result[f"{prefix}differences"] = self._spans(texts[2 * index + side], marks)
        return [abstained(one, reason) if reason else one for one, reason in zip(results, reasons, strict=True)]

    def _lowered(self, logits: NDArray[np.float32], distinct: Texts, pairs: Indices) -> NDArray[np.float32]:
        """Two long texts score no higher than their excerpts."""
        found = {
            place: shortened
            for place, (first, second) in enumerate(pairs.T.tolist())
            if len(distinct[first]) > SHORTEST < len(distinct[second])
            and (shortened := excerpts(distinct[first], distinct[second]))
        }
        if not found:
            return logits
        texts, places, lowered = [text for both in found.values() for text in both], list(found), logits.copy()
        judged = self.judge(Sentences.of(texts), np.arange(len(texts)).reshape(-1, 2).T.copy(), "same", False)
        lowered[places] = np.minimum(logits[places], judged.logits)
        return lowered

    def _reasons(self, texts: Texts, distinct: Texts, pairs: Indices, head: Head) -> list[str | None]:
        """Why each pair gets no score. Two texts that were cut may differ in what was left out."""
        unread = self.unreadable(distinct)
        found = [unread[place] if distinct[place] else "the text is blank" for place in pairs.T.ravel().tolist()]
        if head == "same":
            limit = min(self.tokenizer.max_tokens, MOST_IN_ONE_PASS)
            for place, tokens in enumerate(texts):
                if len(tokens) > limit or (isinstance(tokens, Typed) and tokens.cut):
                    found[place] = f"the text is over the model's limit of {limit:,} tokens; compare it in parts"
        return [first or second for first, second in zip(found[::2], found[1::2], strict=True)]

    def _judged(
        self, distinct: Texts, pairs: Indices, reasons: Sequence[str | None], head: Head, detailed: bool
    ) -> Iterable[tuple[Indices, Judgements]]:
        """Batches of the pairs that have no reason against them. Those with the same first text go together."""
        order = np.flatnonzero([not reason for reason in reasons])
        order = order[np.argsort(pairs[0, order], kind="stable")]
        lengths = np.array(list(map(len, distinct)), np.int64)[pairs[:, order]].sum(axis=0)
        batches, done = [order[run] for run in cut_by_tokens(lengths, _TOKENS)], dict[int, Judgements]()

        def work(index: int) -> None:
            used, places = np.unique(pairs[:, batches[index]], return_inverse=True)
            sentences = Sentences.of([distinct[text] for text in used.tolist()])
            done[index] = self.judge(sentences, np.ascontiguousarray(places.reshape(2, -1)), head, detailed)

        for first in range(0, len(batches), _BATCHES):
            some = range(first, min(first + _BATCHES, len(batches)))
            self.in_parallel(lambda index, some=some: work(some[index]), len(some))  # type: ignore[misc]
            yield from ((batches[index], done.pop(index)) for index in some)

    def _spans(self, tokens: Sequence[str], marks: Sequence[bool]) -> list[dict[str, object]]:
        """Each run of marked words, as a span of their text; if that is not known, of the tokens with spaces."""
        text = tokens.text if isinstance(tokens, Typed) else " ".join(tokens)
        places, spans = verbatim(text, tokens) or self.tokenizer.spans(text), []
        whole, marked = WholeWords(text, places), set[int]()
        for index in compress(range(len(places)), marks):
            marked.update(range(*whole(index, index + 1)))
        for differs, group in groupby(range(len(places)), marked.__contains__):
            run = list(group)
            if differs and (start := places[run[0]][0]) < (stop := places[run[-1]][1]):
                spans.append({"text": text[start:stop], "start": start, "stop": stop})
        return spans
