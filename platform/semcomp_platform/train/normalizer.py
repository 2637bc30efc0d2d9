"""How a run reads text: as its recipe says, unless it goes on from something that was stored with an older way."""

import logging
from typing import Any

from semcomp.io.files import read_json
from semcomp.io.paths import AnyPath, as_path
from semcomp.io.shards import MANIFEST, Shards
from semcomp.registry import NORMALIZER, TOKENIZERS, normalizer_of
from semcomp_platform.recipes.donor import find_donor
from semcomp_platform.recipes.schema import Recipe

log = logging.getLogger(__name__)


def with_stored_normalizer(recipe: Recipe, record: AnyPath | None) -> Recipe:
    """`record` is that of the run or sweep, if it has begun. A `source` of ready-made shards counts too."""
    stored = {}
    if recipe.source and (as_path(recipe.source) / MANIFEST).is_file():
        stored[recipe.source] = Shards(as_path(recipe.source)).manifest["tokenizer"]
    if record is not None and record.is_file():
        before = read_json(record).get("recipe", {})
        recipe = _as_begun(recipe, before, record.parent)
        stored[str(record.parent)] = before.get("tokenizer", recipe.tokenizer)
    for where, tokenizer in stored.items():
        if (version := normalizer_of(tokenizer)) < recipe.tokenizer[NORMALIZER]:
            log.info(f"{where} was made with tokenizer.{NORMALIZER}={version}, so this model has that too.")
            recipe = recipe.model_copy(update={"tokenizer": recipe.tokenizer | {NORMALIZER: version}})
    return recipe


def _as_begun(recipe: Recipe, before: dict[str, Any], where: AnyPath) -> Recipe:
    """Earlier releases left the tokenizer and the words' size at their defaults, where now they are the donor's."""
    if not recipe.start_from or before.get("start_from") != recipe.start_from:
        return recipe
    donor, old = find_donor(recipe.start_from), Recipe.of(before)
    default = TOKENIZERS.complete(Recipe.model_fields["tokenizer"].default)
    theirs = [key for key, value in recipe.tokenizer.items() if value == donor.tokenizer.get(key)]
    unsaid = {key: default.get(key) for key in theirs if old.tokenizer.get(key) == default.get(key)}
    tokenizer = {key: value for key, value in (default | recipe.tokenizer | unsaid).items() if key in default}
    if tokenizer["name"] == default["name"] and tokenizer != recipe.tokenizer:
        log.info(f"{where} began without the tokenizer of {recipe.start_from}, and goes on with its own.")
        recipe = recipe.model_copy(update={"tokenizer": tokenizer})
    if old.words == recipe.words | {"size": None} and recipe.words["size"] == donor.words.get("size"):
        recipe = recipe.model_copy(update={"words": old.words})
    return recipe
