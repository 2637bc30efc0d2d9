"""Which of a recipe's settings have an effect, given its parts."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

from semcomp.registry import TASKS, components_of
from semcomp_platform.recipes.schema import NONE, PARTS, Recipe
from semcomp_platform.registry import CORPORA


def _is_section(value: Any) -> bool:
    return isinstance(value, Mapping) and not value.keys() & {"low", "high"}


def search_entries(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted key, with its choices or its range."""
    for key, value in values.items():
        if _is_section(value):
            yield from search_entries(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def defines_model(key: str, value: Any) -> bool:
    """Whether a part's setting says what kind of model it is, as opposed to its size or its regularisation."""
    items = value if isinstance(value, list) else [value]
    return key == "order" or any(isinstance(item, str | bool) for item in items)


def corpus_to_read(recipe: Recipe) -> dict[str, Any]:
    """If the task learns from a teacher, a blank cell is left for the teacher to label."""
    taught = recipe.teacher != NONE and "teacher" in TASKS.find(recipe.task["name"]).training_resources
    return recipe.corpus | ({"blank": "unlabelled"} if taught and recipe.corpus.get("blank") == "auto" else {})


def idle_settings(recipe: Recipe, sweeps: bool) -> dict[str, str]:
    """Those that have no effect, each with the rest of a sentence that says why, and what to do."""
    components = components_of(recipe.values())
    (words, _), (encoder, _), (task, _) = components
    idle = {}
    if "gradient" not in task.abilities() and (used := resolve_name(task.learner).settings) is not None:
        own = ", ".join(f"task.{key}" for key in recipe.task if key != "name")
        other = "a recipe that learns by gradient, such as table/average with start_from=starter-embed-2"
        cause = f"on the task {recipe.task['name']}, which learns by {task.learns_by}"
        for key in recipe.train.model_dump().keys() - used - ({"metric"} if sweeps else set()):
            idle[f"train.{key}"] = f"{cause}; {f'set one of {own}, or ' if own else ''}run {other}"
    reads_vectors = words.takes_vectors or CORPORA.find(recipe.corpus["name"]).is_vectors
    if not reads_vectors and recipe.vectors not in ("auto", NONE):
        idle["vectors"] = f"on the token embedding {recipe.words['name']}; leave it out, or set words=table"
    if recipe.teacher != NONE and not any("teacher" in kind.resources(config) for kind, config in components):
        idle["teacher"] = "on this model; leave it out, set words=contextual, or run table/classify"
    if not (encoder.needs_trees or encoder.trains_on_trees):
        cause = f"on the encoder {recipe.encoder['name']}, which reads no trees; leave it out, or set encoder=tree-lstm"
        idle |= {"parser": cause} if recipe.parser != "auto" else {}
        idle |= {"reparse": cause} if recipe.reparse else {}
    return idle


def with_applicable_search(recipe: Recipe, ranks: Mapping[str, int], sweeps: bool) -> Recipe:
    """Without the inherited entries that the present parts do not take, or in a sweep that have since been fixed.

    `ranks` has, for each dotted key of a preset or of the user's, the number of the last layer that gave it.
    """

    def stays(key: str) -> bool:
        section, rank = key.partition(".")[0], ranks.get(f"search.{key}", 0)
        if sweeps and ranks.get(key, 0) > rank:
            return False
        if ranks.get(f"{section if section in PARTS else 'task'}.name", 0) > rank:
            return key in recipe.settings() and key not in idle_settings(recipe, True)
        return True

    def pruned(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in values.items():
            if not _is_section(value):
                yield from [(key, value)] if stays(prefix + key) else []
            elif kept := dict(pruned(value, f"{prefix}{key}.")):
                yield key, kept

    return recipe.model_copy(update={"search": dict(pruned(recipe.search, ""))})
