"""Resuming a run or a sweep: it keeps the tokenizer that it began with, and needs the same settings and inputs."""

import logging
from collections.abc import Mapping
from typing import Any

from semcomp.errors import UserError
from semcomp.io.formats import Format, Stored, with_normalizer_version
from semcomp.io.hub import PREFIX, is_commit, repository
from semcomp.io.paths import AnyPath, as_path
from semcomp.io.shards import MANIFEST, Shards
from semcomp.registry import NORMALIZER, TOKENIZERS
from semcomp.serialization.reference import find_model
from semcomp.text.tokens import DOCUMENT_TOKENS
from semcomp_platform.recipes.base_model import find_base_model
from semcomp_platform.recipes.resources import FINGERPRINTED, MODELS
from semcomp_platform.recipes.schema import Recipe

_NOT_COMPARED = ("title", "description", "source", "vectors", *MODELS, *FINGERPRINTED)
"""All but the first two are compared by their fingerprints, so their files may move."""

log = logging.getLogger(__name__)


def _from_version_1(record: Stored) -> Stored:
    """Release 0.1, whose tokenizers have no normaliser's version, also left out what `require_same` compares.

    Its data's fingerprint was made otherwise, so its rows are compared instead. Of a model it kept the name alone.
    """
    recipe, first_release = record["recipe"], NORMALIZER not in record["recipe"]["tokenizer"]
    data = {"class_names": [], "table_version": 0, "compare_rows": first_release} | record["data"]
    models = {key: {"model": recipe[key], "fingerprint": None} for key in MODELS if first_release}
    return models | record | {"recipe": with_normalizer_version(recipe), "data": data}


RECORD_FORMAT = Format(_from_version_1)
"""Of `run.json` and `sweep.json`."""


def recorded_data(folder: AnyPath) -> Stored:
    """What the run or sweep in the folder says of its data, if there is one."""
    records = [file for name in ("run.json", "sweep.json") if (file := folder / name).is_file()]
    return RECORD_FORMAT.read(records[0])["data"] if records else {}


def as_begun(recipe: Recipe, record: AnyPath | None) -> Recipe:
    """With the normaliser of the run or sweep whose `record` this is, or of a `source` of ready-made shards.

    If that did not read whole documents, its limit stays too.
    """
    versions = {}
    if recipe.source and (as_path(recipe.source) / MANIFEST).is_file():
        tokenizer = Shards(as_path(recipe.source)).manifest["tokenizer"]
        recipe, versions[recipe.source] = _with_limit_of(recipe, tokenizer, recipe.source), tokenizer[NORMALIZER]
    if record is not None and record.is_file():
        before = RECORD_FORMAT.read(record)["recipe"]
        recipe = _with_limit_of(recipe, before["tokenizer"], str(record.parent))
        if recipe.start_from and before["start_from"] == recipe.start_from:
            recipe = _with_begun_parts(recipe, Recipe.of(before), record.parent)
        versions[str(record.parent)] = before["tokenizer"][NORMALIZER]
    for where, version in versions.items():
        if version < recipe.tokenizer[NORMALIZER]:
            log.info(f"{where} was made with tokenizer.{NORMALIZER}={version}, so this model has that too.")
            recipe = recipe.model_copy(update={"tokenizer": recipe.tokenizer | {NORMALIZER: version}})
    return recipe


def _with_limit_of(recipe: Recipe, tokenizer: Stored, where: str) -> Recipe:
    if not tokenizer.get("max_tokens", DOCUMENT_TOKENS) < DOCUMENT_TOKENS == recipe.tokenizer.get("max_tokens"):
        return recipe
    log.info(f"{where} was made with tokenizer.max_tokens={tokenizer['max_tokens']}, so this model has that too.")
    return recipe.model_copy(update={"tokenizer": recipe.tokenizer | {"max_tokens": tokenizer["max_tokens"]}})


def _with_begun_parts(recipe: Recipe, begun: Recipe, where: AnyPath) -> Recipe:
    """A run that began with the default tokenizer or words' size keeps it, in place of that of `start_from`."""
    base = find_base_model(str(recipe.start_from))
    default = TOKENIZERS.complete(Recipe.model_fields["tokenizer"].default)
    theirs = [key for key, value in recipe.tokenizer.items() if value == base.tokenizer.get(key)]
    unsaid = {key: default.get(key) for key in theirs if begun.tokenizer.get(key) == default.get(key)}
    tokenizer = {key: value for key, value in (default | recipe.tokenizer | unsaid).items() if key in default}
    if tokenizer["name"] == default["name"] and tokenizer != recipe.tokenizer:
        log.info(f"{where} began without the tokenizer of {recipe.start_from}, and goes on with its own.")
        recipe = recipe.model_copy(update={"tokenizer": tokenizer})
    if begun.words == recipe.words | {"size": None} and recipe.words["size"] == base.words.get("size"):
        recipe = recipe.model_copy(update={"words": begun.words})
    return recipe


def require_same(what: str, before: Stored, recipe: Recipe, inputs: Stored, free: tuple[str, ...] = ()) -> None:
    """Refuse to resume `what`, whose record is `before`, with other inputs, or other settings than the `free` ones."""
    old, new = Recipe.of(before["recipe"]).settings(), recipe.settings()
    for key in old | new:
        if old.get(key) != new.get(key) and key not in free + _NOT_COMPARED:
            but = f", of which only {', '.join(free)} may change" if free else ""
            raise UserError(
                f"{what} has {key}={old.get(key)}, not {new.get(key)}; resume it with the same settings{but}."
            )
    for kind, flag in ({"data": "--source", "vectors": "--vectors"} | {name: name for name in FINGERPRINTED}).items():
        then, now = before.get(kind) or {}, inputs.get(kind) or {}
        if then.get("compare_rows") and now["plain_splits"] and then["source_digest"] == now["source_digest"]:
            if then["rows"] != now["rows"]:
                raise UserError(
                    f"{what} read its table as {then['rows']} rows, with missing labels or files that are now left "
                    f"out, and it gives {now['rows']}; start again in a new --out."
                )
        elif then.get("fingerprint") != now.get("fingerprint"):
            raise UserError(f"{what} started from other {kind}; resume it with the same {flag}.")
    for key in MODELS:
        _require_same_model(what, key, before.get(key, {"model": "none", "fingerprint": "none"}), inputs.get(key))


def _require_same_model(what: str, key: str, then: Mapping[str, Any], now: Mapping[str, Any] | None) -> None:
    """With no fingerprint, the model was known by its name alone, as it was given."""
    name, model = then["model"], now["model"] if now else "none"
    if then["fingerprint"] is None:
        if not now or model in (name, PREFIX + name):
            return
        found, (repo, revision) = find_model(model), repository(name)
        if not is_commit(revision) and found.prefix is None and model.startswith(f"{PREFIX}{repo}@"):
            log.warning(found.unpinned_warning(what, "start anew"))
            return
    elif then["fingerprint"] == (now["fingerprint"] if now else "none"):
        return
    elif name == model:
        raise UserError(f"{what} started from a {key} that has changed since, {name}; restore it, or start anew.")
    raise UserError(f"{what} has {key}={name}, not {model}; resume it with --set {key}={name}.")
