"""A cross-encoder, which reads two texts together and judges them with its head. It gives no vectors."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from scipy.special import expit, softmax

from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.inference.decisions import check_threshold, decided
from semcomp.models.transformer.pieces import PieceCounter, PiecedText
from semcomp.models.transformer.pretrained import open_sentence_transformer
from semcomp.text.tokens import tokenized

Verdict = dict[str, Any]


class CrossEncoderAdapter:
    """One that has a single output gives a pair its `logit`, and the sigmoid of that as its `score`. One that has
    `labels` gives a `label` and `probabilities`."""

    size = 0

    def __init__(self, name: str, device: str, prefix: str | None, title: str) -> None:
        self.model, self.title = open_sentence_transformer(name, device, "CrossEncoder"), title
        self.prefix = self.model.prompts.get(self.model.default_prompt_name or "") if prefix is None else prefix
        room = self.model.max_seq_length - self.model.tokenizer.num_special_tokens_to_add(pair=True)
        self.tokenizer = PieceCounter(self.model.tokenizer, room, self.prefix)
        self.abilities: set[Ability] = {"pairs"}
        names, count = self.model.config.id2label, self.model.num_labels
        self.labels: list[str] = []
        if count > 1:
            self.labels = [names.get(index, str(index)).removeprefix("LABEL_") for index in range(count)]

    def require(self, ability: Ability) -> None:
        if ability != "pairs":
            self._refuse(ability)

    def _refuse(self, ability: Ability) -> NoReturn:
        raise UserError(
            f"{self.title} is a cross-encoder, which judges two texts together and gives no {ability} for one; "
            "give it pairs, with predict or a server's /rerank, or choose another model."
        )

    def encode(self, texts: Iterable[str]) -> NoReturn:
        self._refuse("vectors")

    def encode_tokens(self, texts: Sequence[PiecedText]) -> NoReturn:
        self._refuse("vectors")

    def overflows(self, first: PiecedText, second: PiecedText) -> bool:
        """The two share `tokenizer.max_tokens`. Over that, the longer is cut."""
        return len(first) + len(second) > self.tokenizer.max_tokens

    def predict(self, pairs: Iterable[tuple[str, str]], threshold: float | None = None) -> list[Verdict]:
        check_threshold(threshold)
        texts = tokenized(self.tokenizer, [text for pair in pairs for text in pair], per_item=2)
        if cut := sum(map(self.overflows, texts[::2], texts[1::2])):
            warnings.warn(f"{cut} of the pairs were cut to {self.tokenizer.max_tokens} tokens.", stacklevel=2)
        verdicts = self.predict_pair_tokens(texts)
        return verdicts if threshold is None else [decided(verdict, threshold) for verdict in verdicts]

    def predict_pair_tokens(self, texts: Sequence[PiecedText]) -> list[Verdict]:
        """Each pair is two neighbours among `texts`."""
        pairs = list(zip(texts[::2], texts[1::2], strict=True))
        logits = self.model.predict(
            [(first.text, second.text) for first, second in pairs],
            prompt=self.prefix,
            activation_fn=lambda logits: logits,
            show_progress_bar=False,
        )
        return [
            self._verdict(row) | {"tokens": list(first), "second_tokens": list(second)}
            for row, (first, second) in zip(logits.astype(np.float64), pairs, strict=True)
        ]

    def _verdict(self, logits: np.ndarray) -> Verdict:
        if not self.labels:
            return {"score": float(expit(logits)), "logit": float(logits)}
        probabilities = dict(zip(self.labels, softmax(logits).tolist(), strict=True))
        return {"label": self.labels[int(logits.argmax())], "probabilities": probabilities}
