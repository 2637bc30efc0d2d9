"""A model that is a mean of word pieces, as a folder for model2vec."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.numpy import save
from tokenizers import Regex, Tokenizer, models, normalizers

from semcomp.embeddings.wordpiece import WordPieces
from semcomp.errors import UserError
from semcomp.inference.embedder import unit_length
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.integrations import exporting, tokenizer_files
from semcomp.integrations.tokenizer_files import PIECE_KINDS, PieceTable
from semcomp.io.files import write_json
from semcomp.io.paths import Location
from semcomp.model import Model
from semcomp.tasks.head.linear_head import LinearHead
from semcomp.text.tokenizers.basic import LONGEST_WORD

_STAND_IN = "\ufffd"
"""BERT's normaliser removes this character, so no text brings it."""
_MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
    {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
]


def _words(model: Model) -> WordPieces:
    model.require("vectors")
    encoder, words = model.config.encoder["name"], model.backbone.words
    if encoder != "average" or type(words) not in PIECE_KINDS:
        raise UserError(
            f"model2vec takes a plain mean of word pieces, and this is {encoder} over {model.config.words['name']} "
            "words; export it as onnx, or train search/adapt or search/pairs with --preset static."
        )
    if not cast(WordPieces, words).falls_back:
        raise UserError("This model has no normaliser, and model2vec would drop its unknown words; export it as onnx.")
    return cast(WordPieces, words)


def _keeping_unknown(pieces: PieceTable, words: WordPieces) -> PieceTable:
    """model2vec leaves out the unknown token, which has a vector here. So each word that would be one is respelt."""
    entries = [*pieces.entries, _STAND_IN]
    tokenizer = Tokenizer(models.WordPiece({piece: place for place, piece in enumerate(entries)}, unk_token=UNKNOWN))
    unknown, letter = f"[^{words.fallback.listed}\\s]", r"[^\s\p{P}$+<=>^`|~]"
    patterns = rf"[{unknown}&&\p{{P}}]|[{unknown}&&\P{{P}}]++|(?<!{letter}){letter}{{{LONGEST_WORD + 1}}}{letter}*+"
    tokenizer.normalizer = normalizers.Sequence(
        [pieces.tokenizer.normalizer, normalizers.Replace(Regex(patterns), f" {_STAND_IN} ")]
    )
    tokenizer.pre_tokenizer = pieces.tokenizer.pre_tokenizer
    return PieceTable(tokenizer, entries, [*pieces.rows, 0])


def _difference(model: Model, pieces: PieceTable, table: np.ndarray, folder: Path) -> float:
    texts = [text for text in exporting.trial_texts(pieces.entries[1:-1], 64) if not model.tokenizer(text)[1]]
    batch = Tokenizer.from_file(str(folder / tokenizer_files.FILE)).encode_batch(texts)
    sums = np.array([table[[piece for piece in one.ids if piece]].sum(axis=0) for one in batch])
    return exporting.checked_difference(
        unit_length(sums), unit_length(exporting.exact_vectors(model, texts)), "vectors"
    )


def export(model: Model, out: Location, encoder_only: bool = False) -> dict[str, Any]:
    """Write a new folder, and give its manifest.

    model2vec divides by the number of pieces, and the model by that of words, so the folder asks for length 1.
    """
    exporting.require_new(out)
    model, rare = exporting.without_hashed(model)
    words = _words(model)
    if isinstance(model.task, LinearHead) and not encoder_only:
        raise exporting.partial_export("for which model2vec has no place", exporting.LIGHT_INSTALL)
    pieces = _keeping_unknown(tokenizer_files.of_pieces(model, words), words)
    table = words.unpacked(words.packed())["table.weight"][pieces.rows].cpu().numpy()
    with exporting.new_folder(out) as draft:
        (draft / "model.safetensors").write_bytes(save({"embeddings": table}))
        (draft / tokenizer_files.FILE).write_text(pieces.tokenizer.to_str(), encoding="utf-8")
        config = {"model_type": "model2vec", "architectures": ["StaticModel"], "hidden_dim": model.size}
        write_json(
            draft / "config.json", config | {"normalize": True, "max_length": None, "embedding_dtype": "float32"}
        )
        write_json(draft / "modules.json", _MODULES)
        return exporting.write_manifest(
            draft, model, {"format": "model2vec", "difference": _difference(model, pieces, table, draft), **rare}
        )
