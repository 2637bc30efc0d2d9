"""The inputs that a recipe locates for any component that declares them."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from semcomp.errors import UserError, unknown
from semcomp.io.files import digest
from semcomp.io.prefixes import split_prefix, with_prefix
from semcomp.io.shards import Shards
from semcomp.lexical.lexicon import lexicon_files
from semcomp.registry import components_of
from semcomp.serialization.reference import ModelReference, find_model
from semcomp_platform.corpora.lexicons import lexicon_path, lexicon_phrases, treebank_path, treebank_phrases
from semcomp_platform.corpora.morphology import morphology_files, read_analyses
from semcomp_platform.data.sources.directory import existing
from semcomp_platform.recipes.loader import merged
from semcomp_platform.recipes.schema import NONE
from semcomp_platform.registry import CORPORA

Values = Mapping[str, Any]
MODELS = ("teacher",)
"""The resources that are models. A run records each one's name and digest, and resumes with that model alone."""


class Resource(NamedTuple):
    """`record` goes into the model's `about`, and a `fingerprint` in it must be the same when the run resumes."""

    record: dict[str, Any]
    load: Callable[[], Any]


def _teacher(values: Values, shards: Shards | None) -> Resource:
    """One on the hub is recorded with its commit."""
    if values.get("teacher", NONE) == NONE:
        return Resource({}, lambda: None)
    reference = find_model(values["teacher"])
    name = reference.name if isinstance(reference.where, str) else with_prefix(*split_prefix(values["teacher"]))
    return Resource({"teacher": name}, lambda: reference)


def _morphology(values: Values, shards: Shards | None) -> Resource:
    files = morphology_files(values["morphology"])
    record = {"files": [file.name for file in files], "fingerprint": digest(files)}
    return Resource({"morphology": record}, lambda: read_analyses(files, CORPORA.build(values["corpus"]).hidden()))


def _lexicon(values: Values, shards: Shards | None) -> Resource:
    path = lexicon_path(values["lexicon"])
    credit = f"{path.name}, fingerprint {digest(lexicon_files(path))}"
    return Resource({"known": {"auto": credit}}, partial(lexicon_phrases, path, values["tokenizer"]))


def _treebank(values: Values, shards: Shards | None) -> Resource:
    assert shards
    path = treebank_path(values["treebank"], shards)
    credit = f"the training trees of {path.name if path else 'its corpus'}"
    return Resource({"known": {"manu": credit}}, partial(treebank_phrases, path, shards))


_LOCATORS = {"teacher": _teacher, "morphology": _morphology, "lexicon": _lexicon, "treebank": _treebank}

FINGERPRINTED = ("morphology",)
"""Compared by their contents when a run resumes, so their files may move."""


class RecipeResources(Mapping[str, Any]):
    """Each is located and read once. `values` are a recipe's or, for scoring, those that a model recorded.

    Only the treebank needs `shards`, which may be set after `check`.
    """

    def __init__(self, values: Values, shards: Shards | None = None) -> None:
        self.settings, self.shards = values, shards
        self._located: dict[str, Resource] = {}
        self._loaded: dict[str, Any] = {}

    def _locate(self, name: str) -> Resource:
        if name not in _LOCATORS:
            raise unknown("resource", name, _LOCATORS)
        if name not in self._located:
            self._located[name] = _LOCATORS[name](self.settings, self.shards)
        return self._located[name]

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded:
            self._loaded[name] = self._locate(name).load()
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_LOCATORS)

    def __len__(self) -> int:
        return len(_LOCATORS)

    def check(self) -> None:
        """Read now those that the recipe's components declare, as far as that can be done without the corpus."""
        users = {name: kind for kind, config in components_of(self.settings) for name in kind.resources(config)}
        for name in sorted(users):
            if name == "treebank":
                if self.settings[name] != "auto":
                    existing(self.settings[name], "the recipe's treebank")
            elif isinstance(loaded := self[name], ModelReference):
                loaded.open().require(users[name].teacher_gives)

    def record(self, parts: Values) -> dict[str, Any]:
        """Of those that the components among `parts` declare. One that is not at hand is refused here."""
        record: dict[str, Any] = {}
        for kind, config in components_of(parts):
            for name in kind.resources(config):
                if self.settings.get(name) == NONE and name not in kind.optional_resources:
                    raise UserError(f"{kind.__name__} cannot do without a {name}; name one with --set {name}=NAME.")
                record = merged(record, self._locate(name).record)
        return record
