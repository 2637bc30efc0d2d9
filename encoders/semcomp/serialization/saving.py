"""Writing a model folder."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from safetensors.torch import save

from semcomp.component import ModelComponent
from semcomp.inference.abstention.coverage import Coverage
from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import HasFiles
from semcomp.serialization.card import DATA, SUMMARY, literal, model_card
from semcomp.serialization.config import ModelConfig
from semcomp.serialization.folder import WEIGHTS, WORDS_PREFIX, writing_folder
from semcomp.text.columns import Columns
from semcomp.text.hashing import overlap
from semcomp.text.rare_words import NOTICE
from semcomp.text.tokens import Tokenizer


class Saved(Protocol):
    """What saving asks of a model."""

    config: ModelConfig
    tokenizer: Tokenizer
    about: dict[str, Any]
    coverage: Coverage | None
    columns: Columns | None

    @property
    def backbone(self) -> Backbone: ...
    @property
    def seen(self) -> overlap.Hashes | None: ...
    @property
    def private(self) -> bool: ...
    @property
    def components(self) -> Sequence[ModelComponent]: ...
    def parts_with_files(self) -> Sequence[HasFiles]: ...
    def state_dict(self) -> dict[str, Any]: ...


def save_model(model: Saved, folder: AnyPath, shares: str | None = None) -> None:
    """A model that `shares` the token embedding of a shipped one is written without it."""
    words, parser = model.backbone.words, model.backbone.parser
    about = model.about | ({"seen": overlap.checksum(model.seen)} if model.private and model.seen is not None else {})
    with writing_folder(folder, model.config, about, shares) as draft:
        for part in (None if shares else words, *model.parts_with_files(), model.coverage, model.columns):
            if part is not None:
                part.save(draft)
        if parser:
            (draft / "parser").mkdir()
            parser.save(draft / "parser")
        weights = model.state_dict() | {WORDS_PREFIX + name: weight for name, weight in words.packed().items()}
        weights = {name: weight for name, weight in weights.items() if not (shares and name.startswith(WORDS_PREFIX))}
        (draft / WEIGHTS).write_bytes(save({name: weight.cpu().contiguous() for name, weight in weights.items()}))
        if model.seen is not None and not model.private:
            np.save(draft / overlap.FILE, model.seen)
        descriptions = [{SUMMARY: _summary(model)}, *(part.describe(model.about) for part in model.components)]
        descriptions += [{DATA: NOTICE}] if words.salts else []
        (draft / "README.md").write_text(model_card(model.config, model.about, descriptions), encoding="utf-8")


def save_seen(model: Saved, run: AnyPath) -> None:
    """That of a private model lies beside its folder, and not in it."""
    if model.private and model.seen is not None:
        with atomic_write(run / overlap.FILE) as draft, draft.open("wb") as file:
            np.save(file, model.seen)


def _summary(model: Saved) -> str:
    encoder, weights = model.backbone.encoder, sum(weight.numel() for weight in model.state_dict().values())
    parser = f"the {model.config.parser['name']} parser" if model.config.parser and encoder.needs_trees else "no parser"
    output = f"vectors of {encoder.size} numbers" if encoder.gives_vectors else "no vectors"
    columns = f" A row has the columns {', '.join(map(literal, model.columns.names))}." if model.columns else ""
    return (
        f"It makes {output}, reads a text's first {model.tokenizer.max_tokens} tokens, and uses {parser}. "
        f"It has {weights:,} weights, words included.{columns}"
    )
