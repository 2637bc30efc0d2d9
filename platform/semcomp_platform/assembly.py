"""The untrained model that a recipe and its shards call for."""

import logging
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from semcomp.errors import UserError
from semcomp.files import fingerprint
from semcomp.folder import load_parser
from semcomp.model import Blueprint, Model
from semcomp.parsers.parser import Parser
from semcomp.registry import ENCODERS, PARSERS, TASKS, WORDS, Part
from semcomp.seen import Hashes, hashes_of, texts_of
from semcomp.sentences import SECOND, Sentences, sentence_rows
from semcomp.shards import Shards
from semcomp.structure.trees import offsets_of
from semcomp.text.words import NoWords, Words
from semcomp_platform.corpora import CORPORA
from semcomp_platform.lexicons import Sources
from semcomp_platform.morphology import morphology_files, read_analyses
from semcomp_platform.recipe import Recipe
from semcomp_platform.student import enrol
from semcomp_platform.warm_start import start_from

log = logging.getLogger(__name__)


class Assembler:
    """Keeps the parser and the word tables that it has fitted, so that a sweep's trials do not each fit them again."""

    def __init__(self, shards: Shards, vectors: Path | None) -> None:
        self.shards, self.vectors = shards, vectors
        self._parsers: dict[str, tuple[Part, Parser] | tuple[None, None]] = {}
        self._sources: dict[str, Sources] = {}
        self._words = lru_cache(maxsize=4)(self._fit_words)

    @cached_property
    def _seen(self) -> Hashes:
        return np.unique(np.concatenate([hashes_of(texts_of([rows])) for rows in self.shards.split("train").tables()]))

    def sources(self, recipe: Recipe) -> Sources:
        return self._sources.setdefault(fingerprint([recipe.lexicon, recipe.treebank]), Sources(recipe, self.shards))

    def _fit_words(self, kind: Any, settings: str, seed: int, morphology: str, hidden: frozenset[str]) -> Words:
        if kind is NoWords:
            return NoWords()
        if self.vectors:
            log.info(f"Reading word vectors from {self.vectors}")
        elif kind.takes_vectors:
            log.info("Starting from random word vectors; on real text, --vectors glove or a file of them does better.")
        torch.default_generator.manual_seed(seed ^ 0x5EED)
        config = kind.Config.model_validate_json(settings)
        if hidden and "extra" in kind.Config.model_fields:
            # Pretrained words that training never sees would include the hidden ones.
            config = config.model_copy(update={"extra": 0})
        analyses = [read_analyses(morphology_files(morphology), hidden)] if kind.segments else []
        return kind.fit(config, self.shards.split("train").token_counts(), self.vectors, *analyses)

    def __call__(self, recipe: Recipe) -> Model:
        task = TASKS.find(name := recipe.task["name"])
        if missing := [column for column in task.columns if column not in self.shards.columns]:
            raise UserError(f"The task {name} needs {missing[0]!r}, which this corpus lacks; use another.")
        if task.gives_labels and f"{SECOND}tokens" in self.shards.columns:
            raise UserError(f"This corpus has pairs, and the task {name} takes single texts; set task=classify-pairs.")
        if (key := fingerprint([recipe.parser, recipe.encoder["name"]])) not in self._parsers:
            self._parsers[key] = _parser(recipe, self.shards)
        part, parser = self._parsers[key]
        kind, settings = WORDS.resolve(recipe.words)
        with torch.random.fork_rng(devices=[]):
            sources = recipe.morphology, CORPORA.build(recipe.corpus).hidden()
            words = deepcopy(self._words(kind, settings.model_dump_json(), recipe.train.seed, *sources))
            torch.default_generator.manual_seed(recipe.train.seed)
            parts = recipe.tokenizer, recipe.words, recipe.encoder, recipe.task, part
            labels = self.shards.manifest["labels"] if "label" in task.columns else []
            model = Model(Blueprint(*parts, labels), words, parser)
            model.task.meet(self.shards.split("train"))
            if task.distills:
                enrol(model, self.shards, recipe.teacher)
        model.seen = self._seen
        if known := model.backbone.encoder.known:
            self.sources(recipe).fill(known)
        if recipe.start_from:
            start_from(recipe.start_from, model)
        return model


def assemble(recipe: Recipe, shards: Shards, vectors: Path | None) -> Model:
    return Assembler(shards, vectors)(recipe)


def _parser(recipe: Recipe, shards: Shards) -> tuple[Part, Parser] | tuple[None, None]:
    encoder, part, has_trees = ENCODERS.find(recipe.encoder["name"]), recipe.parser, shards.has_trees
    if not (encoder.needs_trees or (encoder.trains_on_trees and (recipe.reparse or not shards.parsed))):
        if part != "auto":
            log.info(f"The encoder {recipe.encoder['name']} needs no parser here, so it is left out.")
        return None, None
    if part == "auto":
        part = PARSERS.complete("built-in" if has_trees else "balanced")
        if not has_trees:
            log.info(
                "This corpus has no trees and the recipe no parser, so the trees are balanced ones; for real syntax, "
                "--set parser=starter, stanza or a model's folder."
            )
    elif isinstance(part, str):
        if (borrowed := load_parser(part)) is None:
            raise UserError(f"The model in {part} has no parser to lend; set parser to a tree model's folder.")
        return borrowed
    parser: Parser = PARSERS.build(part)
    if parser.learns:
        if not has_trees:
            raise UserError(
                f"The parser {part['name']} learns from a corpus's trees and this one has none; borrow a trained one "
                "with --set parser=MODEL_FOLDER."
            )
        log.info("Training the parser on the corpus's trees.")
        _fit(parser, shards, part.get("max_trees"), recipe.tokenizer["max_tokens"])
    elif has_trees and not recipe.reparse:
        # Nothing else would load it before the model is in use.
        PARSERS.build(part).start()
        log.info(f"Training uses the corpus's trees, and raw text the {part['name']} parser's; see the key reparse.")
    return part, parser


def _fit(parser: Parser, shards: Shards, most: int | None, max_tokens: int) -> None:
    def trees() -> Iterator[pa.Table]:
        """A premise comes with several hypotheses, and counts once in a shard."""
        for table in shards.split("train").tables():
            own = sentence_rows(table, "text", "tokens", "left", "right").drop_null()
            yield (
                own
                if f"{SECOND}text" not in shards.columns
                else own.take(pc.index_in(own["text"].unique(), own["text"]))
            )

    starts = offsets_of([len(table) for table in trees()])
    drawn = np.sort(np.random.default_rng(0).choice(starts[-1], min(most or starts[-1], starts[-1]), replace=False))
    shares = zip(trees(), np.split(drawn, drawn.searchsorted(starts[1:])), starts, strict=False)
    rows = pa.concat_tables(table.take(own - start) for table, own, start in shares)
    sentences = Sentences.from_rows(rows.filter(pc.less_equal(pc.list_value_length(rows["tokens"]), max_tokens)))
    parser.fit([sentences[index] for index in range(len(sentences))], sentences.trees)
