"""Relations, with what a part-of-speech tagger, WordNet and a named-entity recogniser say of each entity."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.io.files import digest, read_json
from semcomp.lexical.noun_classes import NounClasses
from semcomp.lexical.wordnet import WordNet, find_wordnet
from semcomp.models.backbone import Backbone
from semcomp.models.transformer.ner import NO_NAME, name_tagger
from semcomp.registry import PARSERS
from semcomp.sentences import Sentences, row_batches
from semcomp.structure.trees import offsets_of
from semcomp.tasks.relations.relations import Mentions, Relations, RelationsConfig

FILE = "noun-classes.json"
BERT_NER = "dslim/bert-base-NER@d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"
_NO_TAGS = (
    "Parts of speech come from a parser that tags, and this one does not; train one with `semcomp run "
    "treebank/pcfg --out runs/pcfg` and add --set parser=runs/pcfg, or do without by --set task.tags=false."
)


class RelationFeaturesConfig(RelationsConfig):
    tags: bool = Field(True, description="Whether to use the parser's parts of speech.")
    wordnet: str | None = Field("auto", description="The folder of its database files, auto, or null for none.")
    senses: int = Field(3, ge=1, description="How many of a noun's senses count.")
    ner: str | None = Field(BERT_NER, description="A token classifier's folder, its name on the hub, or null for none.")
    size: int = Field(50, ge=1, description="Of a feature's vector.")
    bits: int = Field(16, ge=1, le=24, description="Of the features' hash.")

    @field_validator("wordnet", "ner")
    @classmethod
    def _anchored(cls, value: str | None) -> str | None:
        return str(folder.resolve()) if value and (folder := Path(value).expanduser()).is_dir() else value


@dataclass
class EntityNotes(DerivedColumn):
    """`RelationFeatures.notes`, under the two settings that decide them."""

    name, uses_model = "notes", True
    tags: bool
    ner: str | None

    def identity(self) -> Any:
        files = Path(self.ner).iterdir() if self.ner and Path(self.ner).is_dir() else ()
        return [self.tags, self.ner, digest(file for file in files if file.is_file())]

    def compute(self, rows: pa.Table) -> pa.Array:
        task = cast(RelationFeatures, self.model.task)
        notes = [pair for batch in row_batches(rows) for pair in task.notes(Sentences.from_rows(batch))]
        return pa.array(notes, pa.list_(pa.string()))


class RelationFeatures(Relations):
    """Socher et al. (2012) add each entity's part of speech, WordNet hypernyms and kind of name to the classifier.

    Here each such feature has a learned vector, and an entity adds their sum to x. Its tag and kind of name are its
    last word's. Its k-th sense adds its synset, all those above, and its lexicographer file, each weighted by 1 / k.
    """

    Config = RelationFeaturesConfig
    config: RelationFeaturesConfig

    def __init__(self, config: RelationFeaturesConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(config, size, labels)
        self.classes: NounClasses | None = None
        self.features = nn.Embedding(2**config.bits, config.size, sparse=True)
        nn.init.normal_(self.features.weight, std=0.01)

    def width(self, backbone: Backbone) -> int:
        return super().width(backbone) + 2 * self.config.size

    @classmethod
    def check(cls, config: RelationFeaturesConfig, recipe: Mapping[str, Any]) -> None:
        if config.wordnet:
            find_wordnet(config.wordnet, "task.wordnet")
        parser = recipe["parser"]
        may_tag = parser != "auto" if isinstance(parser, str) else PARSERS.find(parser["name"]).gives_tags
        if config.tags and not may_tag:
            raise UserError(_NO_TAGS)
        if config.ner:
            name_tagger(config.ner)

    @classmethod
    def derived_columns(cls, config: RelationFeaturesConfig, resources: Resources) -> Sequence[DerivedColumn]:
        return [EntityNotes(config.tags, config.ner)]

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        self.tagger = backbone.parser if self.config.tags else None
        if self.config.tags and not (self.tagger and self.tagger.gives_tags):
            raise UserError(_NO_TAGS)

    def setup(self, context: Context) -> None:
        if self.config.wordnet:
            wordnet = WordNet(find_wordnet(self.config.wordnet, "task.wordnet"))
            self.classes = NounClasses.of(wordnet, self.config.senses)

    def save(self, folder: Path) -> None:
        if self.classes:
            (folder / FILE).write_text(json.dumps(vars(self.classes), separators=(",", ":")))

    def restore(self, folder: Path) -> None:
        if self.config.wordnet:
            self.classes = NounClasses(**read_json(folder / FILE))

    def notes(self, sentences: Sentences) -> list[list[str]]:
        """Each entity's tag and kind of name, as in `NNP PER`. One with no capital letter is taken for no name."""
        assert sentences.entities is not None
        texts = list(sentences)
        entities = [(i, start, stop) for i, spans in enumerate(sentences.entities.tolist()) for start, stop in spans]
        names = {}
        if self.config.ner:
            asked = [(i, stop - 1) for i, start, stop in entities if any(w != w.lower() for w in texts[i][start:stop])]
            names = dict(zip(asked, name_tagger(self.config.ner)([(texts[i], at) for i, at in asked]), strict=True))
        tags = self.tagger.tag(texts) if self.tagger else None
        notes = [f"{tags[i][stop - 1] if tags else '-'} {names.get((i, stop - 1), NO_NAME)}" for i, _, stop in entities]
        return [notes[first : first + 2] for first in range(0, len(notes), 2)]

    def features_of(self, words: Sequence[str], note: str) -> list[tuple[str, float]]:
        tag, name = note.split(" ", 1)
        features = [(f"tag {tag}", 1.0), (f"name {name}", 1.0)]
        for rank, (file, synsets) in enumerate(self.classes(words) if self.classes else [], 1):
            features += [(f"file {file}", 1 / rank), *((f"synset {synset}", 1 / rank) for synset in sorted(synsets))]
        return features

    def inputs(self, backbone: Backbone, batch: Mentions) -> Tensor:
        sentences, table = batch.sentences, self.features.weight
        bags = [
            self.features_of([sentences.words[token] for token in sentences.tokens[start:stop]], note)
            for entities, notes, swapped in zip(batch.entities, batch.notes, batch.swapped, strict=True)
            for (start, stop), note in zip(entities, notes[::-1] if swapped else notes, strict=True)
        ]
        names, weights = zip(*(feature for bag in bags for feature in bag), strict=True)
        rows, places = np.unique([zlib.crc32(name.encode()) % len(table) for name in names], return_inverse=True)
        sums = embedding_bag(
            to_device(places, table),
            self.features(to_device(rows, table)),
            to_device(offsets_of([len(bag) for bag in bags])[:-1], table),
            mode="sum",
            per_sample_weights=to_device(np.array(weights, np.float32), table),
        )
        return torch.cat([super().inputs(backbone, batch), sums.view(len(sentences), -1)], dim=1)
