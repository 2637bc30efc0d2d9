"""Opening a transformer as what it was trained to be.

Asked for vectors, sentence-transformers drops any head and pools what is under it, so the head is looked for first.
"""

import re
from typing import Any

from semcomp.errors import UserError
from semcomp.models.transformer.adapter import SentenceTransformerAdapter
from semcomp.models.transformer.cross_encoder import CrossEncoderAdapter
from semcomp.models.transformer.pretrained import saved_configs

_EMBEDDER, _CROSS_ENCODER = "SentenceTransformer", "CrossEncoder"
_TASK_HEAD = re.compile(r"For\w*(Classification|QuestionAnswering|MultipleChoice|Ranking)|ColBERT|DPRReader")
"""Not those of pretraining, such as ForMaskedLM: a bare language model has always been pooled."""
_PAIR_LABEL = re.compile("entail|paraphras|duplicate|equivalent|relevant", re.IGNORECASE)


def _judges_pairs(config: dict[str, Any]) -> bool:
    """Of a sequence classifier: it has one output or a label for pairs, or sentence-transformers trained it."""
    labels = config.get("id2label", {}).values()
    marked = "sentence_transformers" in config or "sbert_ce_default_activation_function" in config
    return marked or len(labels) == 1 or any(_PAIR_LABEL.search(str(label)) for label in labels)


def _kind(files: dict[str, Any]) -> str:
    """A class of sentence-transformers, or else the class of transformers that has the head."""
    if "modules.json" in files:
        return str(files.get("config_sentence_transformers.json", {}).get("model_type", _EMBEDDER))
    config = files.get("config.json", {})
    head = next(filter(_TASK_HEAD.search, config.get("architectures") or ()), _EMBEDDER)
    return _CROSS_ENCODER if head.endswith("ForSequenceClassification") and _judges_pairs(config) else head


def open_baseline(
    name: str, device: str, prefix: str | None, title: str
) -> SentenceTransformerAdapter | CrossEncoderAdapter:
    """`title` is what a refusal calls it."""
    if (kind := _kind(saved_configs(name))) == _EMBEDDER:
        return SentenceTransformerAdapter(name, device, prefix)
    if kind == _CROSS_ENCODER:
        return CrossEncoderAdapter(name, device, prefix, title)
    raise UserError(
        f"{title} is a {kind}, whose head semcomp cannot run and will not drop; give another model, or save this one "
        "with sentence-transformers: as a SentenceTransformer for vectors without the head, or as a CrossEncoder if it "
        "classifies pairs."
    )
