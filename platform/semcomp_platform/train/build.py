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

from semcomp.component import Context
from semcomp.config import ComponentSpec
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.errors import UserError
from semcomp.io.files import fingerprint
from semcomp.io.shards import Shards
from semcomp.model import Model
from semcomp.parsers.parser import Parser
from semcomp.registry import ENCODERS, PARSERS, TASKS, WORDS
from semcomp.sentences import SECOND, Sentences, sentence_rows
from semcomp.serialization.config import ModelConfig
from semcomp.serialization.loading import load_parser
from semcomp.structure.trees import offsets_of
from semcomp.text.columns import Columns
from semcomp.text.hashing.overlap import Hashes, hashes_of, texts_of
from semcomp.text.rare_words import RareWords
from semcomp.training.step import weights_of
from semcomp_platform.data.derived import ColumnStage, declared_columns
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.scoring.scored_rows import trained_labels
from semcomp_platform.train.warm_start import is_private, start_from

log = logging.getLogger(__name__)


class ModelBuilder:
    """Keeps the parser and the token embeddings that it has fitted, so that a sweep's trials do not fit them again."""

    def __init__(self, shards: Shards, vectors: Path | None, columns: ColumnStage) -> None:
        self.shards, self.vectors, self.columns = shards, vectors, columns
        self._parsers: dict[str, tuple[ComponentSpec, Parser] | tuple[None, None]] = {}
        self._words = lru_cache(maxsize=4)(self._fit_words)

    @cached_property
    def _train_hashes(self) -> Hashes:
        return np.unique(np.concatenate([hashes_of(texts_of([rows])) for rows in self.shards.split("train").tables()]))

    @cached_property
    def _rare_words(self) -> RareWords:
        return RareWords(self.shards.split("train").tables, self.shards.manifest["fingerprint"])

    def _is_public(self, recipe: Recipe) -> bool:
        """Ready-made shards may be of another corpus than the recipe's, and of one that is not installed here."""
        name = self.shards.manifest["corpus"]["name"]
        public = CORPORA.find(name).public if name == recipe.corpus["name"] or name in CORPORA.built_in else "never"
        return public == "always" or (public == "without source" and not recipe.source)

    def privacy(self, recipe: Recipe) -> dict[str, bool]:
        """For the model's `about`."""
        private = not self._is_public(recipe) or (recipe.start_from and is_private(recipe.start_from))
        return {"private": True} if private else {}

    def _context(self, shards: Shards, public: bool, model: Model | None = None) -> Context:
        rare = None if public else self._rare_words
        corpus, columns = shards.manifest["corpus"] | shards.manifest.get("settled", {}), self.columns
        return Context(shards.split("train"), self.vectors, columns.resources, columns.cached, model, rare, corpus)

    def _fit_words(self, kind: Any, settings: str, seed: int, public: bool) -> TokenEmbedding:
        if self.vectors:
            log.info(f"Reading word vectors from {self.vectors}")
        elif kind.takes_vectors:
            log.info("Starting from random word vectors; on real text, --vectors glove or a file of them does better.")
        torch.default_generator.manual_seed(seed ^ 0x5EED)
        config = kind.Config.model_validate_json(settings)
        if self.shards.manifest.get("hidden") and "extra" in kind.Config.model_fields:
            # Pretrained words that training never sees would include the hidden ones.
            config = config.model_copy(update={"extra": 0})
        words: TokenEmbedding = kind.from_context(config, self._context(self.shards, public))
        return words

    def __call__(self, recipe: Recipe) -> Model:
        """The parts are put together before any column is derived, so that a misfit is refused at once."""
        task, values = TASKS.find(name := recipe.task["name"]), recipe.values()
        columns = list(declared_columns(values, self.columns.resources))
        if misfit := task.misfit([*self.shards.columns, *(column.name for column in columns)]):
            raise UserError(f"The task {name} {misfit}.")
        if (key := fingerprint([recipe.parser, recipe.encoder["name"]])) not in self._parsers:
            self._parsers[key] = _parser(recipe, self.shards)
        part, parser = self._parsers[key]
        (kind, settings), public = WORDS.resolve(recipe.words), self._is_public(recipe)
        with torch.random.fork_rng(devices=[]):
            words = deepcopy(self._words(kind, settings.model_dump_json(), recipe.train.seed, public))
            torch.default_generator.manual_seed(recipe.train.seed)
            parts = recipe.tokenizer, recipe.words, recipe.encoder, recipe.task, part
            labels = trained_labels(self.shards) if "label" in task.columns else []
            model = Model(ModelConfig(*parts, labels), words, parser)
            model.columns = Columns.in_shards(next(self.shards.split("train").tables()).schema)
            if any(not column.uses_model for column in columns):
                # Such a column is slow, and comes before `setup`, in which a task or a plug-in may yet gain weights.
                weights_of(model, [part for part in recipe.train.freeze if _settled(model, part)])
            context = self._context(self.columns.before_setup(self.shards, values), public, model)
            for component in model.components:
                component.setup(context)
        model.seen = self._train_hashes
        if recipe.start_from:
            start_from(recipe.start_from, model)
        if context.rare:
            model.backbone.words.hash_words(context.rare)
            # For a learner that finds its words later, by counting.
            model.about = {"salt": context.rare.salt}
        return model


def _settled(model: Model, part: str) -> bool:
    """Whether the part lies in one of the library's own token embeddings or encoders, whose weights are all there."""
    component = {"words": model.backbone.words, "encoder": model.backbone.encoder}.get(part.partition(".")[0])
    return type(component).__module__.startswith("semcomp.") and not model.task.parses


def _surely_parses(recipe: Recipe) -> bool:
    """Whether the model gets a parser whatever the corpus."""
    encoder = ENCODERS.find(recipe.encoder["name"])
    return bool(encoder.needs_trees or (encoder.trains_on_trees and recipe.reparse))


def _borrowed(path: str) -> tuple[ComponentSpec, Parser]:
    if (borrowed := load_parser(path)) is None:
        raise UserError(f"The model in {path} has no parser to lend; set parser to a tree model's folder.")
    return borrowed


def check_parser(recipe: Recipe) -> None:
    """Start a copy of the parser that the recipe names, unless it has yet to learn."""
    if recipe.parser == "auto" or not _surely_parses(recipe):
        return
    if isinstance(recipe.parser, str):
        _borrowed(recipe.parser)[1].start()
    elif not (parser := PARSERS.build(recipe.parser)).learns:
        parser.start()


def _parser(recipe: Recipe, shards: Shards) -> tuple[ComponentSpec, Parser] | tuple[None, None]:
    encoder, part, has_trees = ENCODERS.find(recipe.encoder["name"]), recipe.parser, shards.has_trees
    if not (_surely_parses(recipe) or (encoder.trains_on_trees and not shards.parsed)):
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
        return _borrowed(part)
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
        if not _surely_parses(recipe):
            # Nothing else would load it before the model is in use.
            PARSERS.build(part).start()
        log.info(f"Training uses the corpus's trees, and raw text the {part['name']} parser's; see the key reparse.")
    return part, parser


def _fit(parser: Parser, shards: Shards, most: int | None, max_tokens: int) -> None:
    def trees() -> Iterator[pa.Table]:
        """A premise comes with several hypotheses, and counts once in a shard."""
        for table in shards.split("train").tables():
            rows = sentence_rows(table, "text", "tokens", "left", "right").drop_null()
            if f"{SECOND}text" in shards.columns:
                rows = rows.take(pc.index_in(rows["text"].unique(), rows["text"]))
            yield rows

    starts = offsets_of([len(table) for table in trees()])
    drawn = np.sort(np.random.default_rng(0).choice(starts[-1], min(most or starts[-1], starts[-1]), replace=False))
    shares = zip(trees(), np.split(drawn, drawn.searchsorted(starts[1:])), starts, strict=False)
    rows = pa.concat_tables(table.take(places - start) for table, places, start in shares)
    sentences = Sentences.from_rows(rows.filter(pc.less_equal(pc.list_value_length(rows["tokens"]), max_tokens)))
    parser.fit([sentences[index] for index in range(len(sentences))], sentences.trees)
