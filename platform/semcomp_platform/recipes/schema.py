"""A recipe: the corpus, the parts of the model, and how to train it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from semcomp.config import Config, checked
from semcomp.errors import UserError, check_version
from semcomp.io.paths import AnyPath
from semcomp.registry import ENCODERS, PARSERS, TASKS, TOKENIZERS, TRAINED, WORDS, components_of
from semcomp.serialization.config import SHIPPED
from semcomp.serialization.unpackaged import is_class_name
from semcomp.text.tokens import DOCUMENT_TOKENS, MOST_IN_ONE_PASS, ONE_PASS, TokenizerConfig
from semcomp.training.config import TrainConfig
from semcomp_platform.registry import CORPORA

FORMAT_VERSION = 1
NONE = "none"
TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
PARTS = {"corpus": CORPORA, "tokenizer": TOKENIZERS, "words": WORDS, "encoder": ENCODERS, "task": TASKS}


class Recipe(Config):
    """Build one with `Recipe.of`, which checks each part against its own settings and writes out their defaults."""

    format_version: int = Field(FORMAT_VERSION, description="Of the recipe's format.")
    title: str = Field("", description="What reports call it. By default its name, or its file's.")
    description: str = Field("", description="A sentence for lists and the model card.")
    corpus: Any = Field(description="How the data is read.")
    source: str | None = Field(None, description="The data: a path, URI, glob or hf:NAME, as --source takes it.")
    vectors: str = Field("auto", description="A file, glove, none, or auto for the one under $SEMCOMP_DATA/vectors.")
    tokenizer: Any = Field("treebank", description="How a text is split into tokens.")
    words: Any = Field("table", description="The token embedding, which gives each token a vector.")
    encoder: Any = Field(description="How the tokens' vectors are composed.")
    task: Any = Field("classify", description="What is learned, and how it is scored.")
    parser: Any = Field("auto", description="A parser, auto, or the path of a model folder whose parser to borrow.")
    reparse: bool = Field(False, description="Train on the parser's trees even if the corpus has its own.")
    start_from: str | None = Field(None, description="A model or a transformer, whose parts and weights to take.")
    lexicon: str = Field("nrc", description="Of auto phrases: a path, or nrc for the one under $SEMCOMP_DATA.")
    treebank: str = Field("auto", description="Of manu phrases: a path, or auto for the corpus's own, else SST.")
    morphology: str = Field("auto", description="Analysed words for a segmenter: a path, or auto for $SEMCOMP_DATA's.")
    teacher: str = Field(
        TEACHER, description="One of semcomp's models, TRANSFORMER[#prefix=TEXT], or none if the task can do without."
    )
    train: TrainConfig = TrainConfig()
    search: dict[str, Any] = Field({}, description="For a sweep: settings, each with its choices or its range.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Recipe":
        check_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, "The recipe")
        train = values.get("train", {})
        train = checked(TrainConfig, train, "train") if isinstance(train, Mapping) else train
        recipe = checked(cls, {**values, "train": train})
        parts: dict[str, Any] = {
            section: registry.complete(getattr(recipe, section)) for section, registry in PARTS.items()
        }
        optional = [name for kind, _ in components_of(parts) for name in kind.optional_resources]
        parts |= {name: NONE for name in optional if name not in values}
        if recipe.parser != "auto" and not is_model_path(recipe.parser):
            parts["parser"] = PARSERS.complete(recipe.parser)
            if parts["parser"]["name"] == TRAINED:
                raise UserError("A trained parser is named by its folder, as in --set parser=runs/pcfg; give that.")
        return recipe.model_copy(update=parts)

    def with_length_limit(self, given: bool) -> "Recipe":
        """Unless the limit was `given`, a model that can read whole documents does. No other takes their limit."""
        if not issubclass(TOKENIZERS.find(self.tokenizer["name"]).Config, TokenizerConfig):
            return self
        takes = TASKS.find(self.task["name"]).takes_documents
        reads = takes and "phrases" not in ENCODERS.find(self.encoder["name"]).abilities()
        too_high = not reads and self.tokenizer["max_tokens"] > MOST_IN_ONE_PASS
        if given and too_high:
            raise UserError(
                f"tokenizer.max_tokens is {self.tokenizer['max_tokens']}, and this model reads {MOST_IN_ONE_PASS} at "
                "most; lower it, or for whole documents run table/classify with an encoder that has no trees."
            )
        if given or not (reads or too_high):
            return self
        limit = DOCUMENT_TOKENS if reads else ONE_PASS
        return self.model_copy(update={"tokenizer": self.tokenizer | {"max_tokens": limit}})

    def values(self) -> dict[str, Any]:
        """As JSON, with every default."""
        return self.model_dump(mode="json")

    def settings(self) -> dict[str, Any]:
        """Every setting but the search space, under the dotted key that `--set` takes."""
        return dict(_flattened(self.model_dump(mode="json", exclude={"search"}), ""))

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """One point of the search space: this recipe without that space, and with `settings` such as `train.seed`."""
        values = self.model_dump(mode="json", exclude={"search"})
        for key, value in settings.items():
            section, _, name = key.partition(".")
            values[section][name] = value
        return Recipe.of(values).with_length_limit(given=True)


def is_model_path(parser: object, beside: AnyPath = Path()) -> bool:
    if not isinstance(parser, str) or parser in ("auto", *PARSERS.names()):
        return False
    if is_class_name(parser) and "/" not in parser:
        return False
    return "/" in parser or parser in SHIPPED or (beside / parser).is_dir()


def _flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
