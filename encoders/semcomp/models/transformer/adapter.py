"""A sentence-transformers model, to measure semcomp's against. It gives vectors and nothing else."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.inference.embedder import Side
from semcomp.models.transformer.pieces import PieceCounter, PiecedText
from semcomp.models.transformer.pretrained import open_sentence_transformer, tokenizer_and_room
from semcomp.text.tokens import tokenized

SIDES: tuple[Side, ...] = get_args(Side)
_BATCH, _BATCH_CHARACTERS = 32, 4096
"""A batch has that many texts, or more if they are so short that it stays within these characters."""


def _modules(model: Any, side: Side | None) -> list[Any] | None:
    """Those that a text of this side passes through; None if a router has no route for it."""
    modules: list[Any] = []
    for module in model:
        try:
            routed = hasattr(module, "sub_modules")
            modules += module.sub_modules[module._resolve_route(side, "text")] if routed else [module]
        except ValueError:
            return None
    return modules


class SentenceTransformerAdapter:
    """It reads a text as the library's `encode` does, and its `sides` as `encode_query` and `encode_document` do.

    `prefix` takes the place of every prompt. It is passed as one, so a model that leaves prompts out of its pooling
    does so.
    """

    def __init__(self, name: str, device: str, prefix: str | None = None) -> None:
        self.model = model = open_sentence_transformer(name, device)
        self.labels: list[str] = []
        self.abilities: set[Ability] = {"vectors"}
        self.sides: dict[Side | None, SentenceTransformerAdapter] = {None: self}
        routed = [side for side in SIDES if _modules(model, side)]
        if len(routed) == 1 or not (routed or _modules(model, None)):
            raise UserError(f"{name} has routes, but not for both sides of a search; name them query and document.")
        usual = model.prompts.get(model.default_prompt_name or "")
        prompts = {side: model.prompts[side] for side in SIDES}
        if prefix is not None or not any(prompts.values()):
            prompts = dict.fromkeys(SIDES, usual if prefix is None else prefix)
        if _modules(model, None):
            self._read_as(None, None, usual if prefix is None else prefix)
        else:
            self._read_as(None, "document", prompts["document"])
        self.size: int = self.vectors(["a"]).shape[1]
        for side in SIDES:
            self.sides[side] = copy(self)
            self.sides[side]._read_as(side, side if routed else None, prompts[side])

    def _read_as(self, side: Side | None, route: Side | None, prefix: str | None) -> None:
        self.route, self.prefix, modules = route, prefix, _modules(self.model, route) or []
        self.tokenizer = PieceCounter(*tokenizer_and_room(modules[0], route), prefix, side)
        self.reading = prefix or "", modules

    def require(self, ability: Ability) -> None:
        if ability != "vectors":
            raise UserError(
                f"A sentence-transformers model gives vectors alone, for embed, evaluate or serve; for {ability}, use "
                "one of semcomp's."
            )

    def vocabulary(self) -> list[tuple[str, bool]]:
        """Each of its pieces as text, in their order, and whether it starts a word."""
        tokenizer = self.tokenizer.tokenizer
        ids, first = tokenizer.get_vocab(), tokenizer.tokenize("a")
        special = set(tokenizer.all_special_tokens)
        special = special or {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        pieces = [piece for piece in sorted(ids, key=ids.get) if piece not in special]
        texts = (tokenizer.convert_tokens_to_string([*first, piece]).lstrip()[1:] for piece in pieces)
        return [(text.strip(), text[:1].isspace() or not text[:1].isalnum()) for text in texts]

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        return self.encode_tokens(tokenized(self.tokenizer, texts))

    def encode_tokens(self, texts: Sequence[PiecedText]) -> NDArray[np.float32]:
        """Each text is read as the side whose tokenizer split it."""
        vectors = np.empty((len(texts), self.size), np.float32)
        for side, reader in self.sides.items():
            if rows := [row for row, pieces in enumerate(texts) if pieces.side == side]:
                vectors[rows] = reader.vectors([texts[row].text for row in rows])
        return vectors

    def vectors(self, texts: list[str]) -> NDArray[np.float32]:
        """The vectors of one or more texts that have already been validated."""
        encode = getattr(self.model, f"encode_{self.route}" if self.route else "encode")
        prompt = self.prefix or ""
        batch = max(_BATCH, _BATCH_CHARACTERS // (len(prompt) + max(map(len, texts)) + 1))
        return np.asarray(encode(texts, prompt=prompt, batch_size=batch, show_progress_bar=False), np.float32)
