"""A model as the first module of a `SentenceTransformer`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch

from semcomp.errors import require_extra
from semcomp.inference.embedder import vectors_or_zeros
from semcomp.io.paths import Location
from semcomp.model import Model
from semcomp.serialization.loading import open_model

require_extra("transformers", "sentence_transformers")

from sentence_transformers.base.modules import InputModule

_WHENCE = ("token", "cache_folder", "revision", "local_files_only")


class SemcompModule(InputModule):
    """Texts in, `sentence_embedding` out. `model` is a loaded one, or anything that `semcomp.load` takes.

    It stays as it is while the modules after it are trained. It is saved as an ordinary model folder.
    """

    save_in_root = False

    def __init__(self, model: Model | Location) -> None:
        super().__init__()
        self.model = model if isinstance(model, Model) else open_model(model)
        self.model.require("vectors")
        self.network = self.model.network
        # A model need have no weights, and this follows it to its device all the same.
        self.register_buffer("anchor", torch.empty(0), persistent=False)

    @property
    def max_seq_length(self) -> int:
        return self.model.tokenizer.max_tokens

    def get_embedding_dimension(self) -> int:
        return self.model.size

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def preprocess(self, inputs: Sequence[str], prompt: str | None = None, **_: Any) -> dict[str, Any]:
        return {"texts": [(prompt or "") + text for text in inputs]}

    def forward(self, features: dict[str, Any], **_: Any) -> dict[str, Any]:
        vectors = torch.from_numpy(vectors_or_zeros(self.model, features["texts"]))
        return features | {"sentence_embedding": vectors.to(self.anchor)}

    def save(self, output_path: str, *_: Any, **__: Any) -> None:
        self.model.save(output_path)

    @classmethod
    def load(cls, model_name_or_path: str, subfolder: str = "", **options: Any) -> Self:
        whence = {key: options[key] for key in _WHENCE if key in options}
        return cls(Path(cls.load_dir_path(model_name_or_path, subfolder, **whence)))
