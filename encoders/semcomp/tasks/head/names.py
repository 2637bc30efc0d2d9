"""The labels' names and descriptions, as training rows and as a first model."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from semcomp.component import Context
from semcomp.errors import UserError
from semcomp.sentences import STATES
from semcomp.tasks.classification.targets import Number, SeveralLabels, Target
from semcomp.tasks.distillation.teacher import TeacherEmbeddings
from semcomp.text.columns import RowTokens, listed

_FLOATS = pa.list_(pa.float32())
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_JOINT = re.compile(r"[\s_/\\|:.>-]+")
_WORD = re.compile(r"[^\W\d_]{2,}|[^\W\d_a-zA-Z]")


def as_words(name: str) -> str:
    """`card_arrival`, `CardArrival` and `card/arrival` are all `card arrival`."""
    return _JOINT.sub(" ", _HUMP.sub(" ", name)).strip().lower()


def _readable(names: Sequence[str]) -> list[str]:
    """A code is blank: a name with no word, or with the same words as another, as `LABEL_0` and `LABEL_1` have."""
    texts = list(map(as_words, names))
    words = [tuple(_WORD.findall(text)) for text in texts]
    counts = Counter(words)
    return [text if found and counts[found] == 1 else "" for text, found in zip(texts, words, strict=True)]


def label_texts(names: Sequence[str], descriptions: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Two for each label that has any: its name and its description, or twice the one that it has."""
    described = {name.casefold(): text.strip() for name, text in descriptions.items()}
    for name, words in zip(names, _readable(names), strict=True):
        if texts := [text for text in (words, described.get(name.casefold())) if text]:
            yield from ((name, texts[0]), (name, texts[-1]))


class NameRows(NamedTuple):
    """Shard rows, as JSON. If no training row has a label, each `stride`-th of them is read too; otherwise it is 0."""

    rows: Sequence[dict[str, Any]] = ()
    stride: int = 0

    @classmethod
    def of(cls, target: Target, context: Context, stride: int) -> Self:
        """An encoder that reads trees or a transformer's states from the shards has none for a name."""
        model, schema, rows = context.model, next(context.train.tables()).schema, []
        encoder = model.backbone.encoder
        unfit = isinstance(target, Number) or encoder.needs_trees or encoder.trains_on_trees or STATES in schema.names
        for label, text in () if unfit else label_texts(target.names, context.corpus.get("classes", {})):
            if tokens := list(model.tokenizer(text)[0]):
                row = {"text": text, "tokens": tokens}
                if columns := model.columns:
                    texts = [tokens, *[list[str]()] * (len(columns.texts) - 1)]
                    row |= columns.shard_row(RowTokens(texts, [None] * len(columns.features)))
                rows.append(row | {target.column: [label] if isinstance(target, SeveralLabels) else label})
        if rows and "teacher" in schema.names:
            vectors = TeacherEmbeddings(context.resources["teacher"], whole=True).compute(pa.Table.from_pylist(rows))
            rows = [row | {"teacher": one} for row, one in zip(rows, vectors.cast(_FLOATS).to_pylist(), strict=True)]
        return cls(rows, stride)

    def table(self, schema: pa.Schema) -> pa.Table:
        fields = [field.with_type(_FLOATS) if field.name == "teacher" else field for field in schema]
        return pa.Table.from_pylist(list(self.rows), pa.schema(fields)).cast(schema)

    def require_each(self, target: Target) -> None:
        """Where names are all the evidence there is."""
        named = {label for row in self.rows for label in np.ravel(row[target.column])}
        if codes := [name for name in target.names if name not in named]:
            raise UserError(
                f"No row has a label, and this model can read no words in {listed(codes[:5])}; describe each, as in "
                f"--set 'corpus.classes={{{codes[0]}: what its rows are about}}', or label some rows."
            )
