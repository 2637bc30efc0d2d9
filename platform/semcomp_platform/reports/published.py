"""Whether a run is of the model that a paper's figure is for."""

from collections.abc import Iterator, Mapping
from typing import Any

from semcomp_platform.recipes.effects import defines_model, search_entries
from semcomp_platform.recipes.loader import load_recipe, read_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.reports.gather import ReportedRun


def _definition(parts: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((section, parts[section]["name"]) for section in ("corpus", "words"))
    yield from ((key, bool(parts.get(key))) for key in ("start_from", "reparse"))
    for section in ("encoder", "task"):
        yield from ((f"{section}.{key}", value) for key, value in parts[section].items() if defines_model(key, value))


def is_as_published(run: ReportedRun) -> bool:
    """It has the parts of the built-in recipe that its title names, at any size and however it was tuned."""
    name, _, preset = run.subject.title.partition(" ")
    if name not in recipe_names():
        return run.subject.seed is None
    about, presets = run.config["about"] if run.config else {}, read_recipe(name).get("presets", {})
    if not (run.config and "data" in about) or preset not in ("", *presets):
        return False
    recipes = [load_recipe(name, preset=one) for one in {preset or None, *presets.keys() & {"paper"}}]
    allowed = [pair for recipe in recipes for pair in _definition(recipe.values())]
    searched = (entry for entry in search_entries(recipes[0].search) if isinstance(entry[1], list))
    allowed += [(key, choice) for key, choices in searched for choice in choices if not key.endswith(".order")]
    return all(pair in allowed for pair in _definition(about | run.config["model"] | about["data"]))
