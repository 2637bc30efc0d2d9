"""What a report says of the models themselves: their names, and the settings in which they differ."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from semcomp.io.hub import on_hub
from semcomp.registry import ENCODERS, TASKS, WORDS
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.recipes.resources import MODELS
from semcomp_platform.reports.gather import Group, ReportedRun

_PARTS = ("tokenizer", "words", "encoder", "task", "parser")


def _called(run: ReportedRun) -> str:
    """The last part of the model's path. A run's model goes by the run's name."""
    if (run.subject.seed is None and not run.config) or on_hub(run.subject.path):
        return run.subject.title
    *above, name = run.subject.path.rstrip("/").split("/")
    return above[-1] if name == "model" and above else name


def labels(groups: Sequence[Group]) -> dict[str, str]:
    """What the user called each group: a title of its own, or its folder, or the start of its seeds' folders."""
    found, built_in = {}, {"recipe", *recipe_names()}
    for group in groups:
        title, names = group.runs[0].subject.title, [_called(run) for run in group.runs]
        stems = {re.sub(r"[-_. ]*(seed[-_]?)?\d+$", "", name) for name in names} if names[1:] else set(names)
        shared = stems.pop() if len(stems) == 1 else ""
        found[group.name] = shared if shared and title.partition(" ")[0] in built_in else group.name
    counts = Counter(found.values())
    return {name: label if counts[label] == 1 else name for name, label in found.items()}


def _settings(config: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    about = config["about"]
    yield "recipe", about.get("title")
    yield "corpus", about.get("data", {}).get("corpus", {}).get("name")
    yield "data", about.get("data", {}).get("fingerprint", "")[:8] or None
    yield from ((key, about.get(key)) for key in ("vectors", "start_from", *MODELS))
    sections = {part: config["model"][part] or {} for part in _PARTS} | {"train": about.get("training", {})}
    for registry in (WORDS, ENCODERS, TASKS):
        # A model from before a setting existed has its default.
        if sections[registry.section]["name"] in registry.built_in:
            sections[registry.section] = registry.complete(sections[registry.section])
    for section, values in sections.items():
        for key, value in values.items():
            if (section, key) != ("train", "seed"):
                yield section if key == "name" else f"{section}.{key}", value


def differing_settings(groups: Sequence[Group]) -> dict[str, dict[str, str]]:
    """For each setting that has two values among the models that have it, each one's value as a recipe spells it."""
    each = {group.name: dict(_settings(config)) for group in groups if (config := group.runs[0].config)}
    table = {}
    for key in dict.fromkeys(key for flat in each.values() for key in flat):
        values = {name: flat[key] for name, flat in each.items() if key in flat}
        row = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        if len(set(row.values())) > 1:
            table[key] = row
    return table
