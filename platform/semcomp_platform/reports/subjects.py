"""What a report calls the models and their data, and the settings in which the models differ."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from semcomp.errors import UserError
from semcomp.io.files import read_json
from semcomp.io.hub import on_hub
from semcomp.io.paths import as_path
from semcomp.registry import ENCODERS, TASKS, WORDS
from semcomp.serialization.config import SHIPPED, shipped_digest, shipped_folder
from semcomp_platform.corpora.corpus import Corpus
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.recipes.resources import MODELS
from semcomp_platform.registry import CORPORA
from semcomp_platform.reports.gather import Group, ReportedRun
from semcomp_platform.scoring.result import TASK, Result
from semcomp_platform.scoring.trained_rows import run_of

_PARTS = ("tokenizer", "words", "encoder", "task", "parser")
_DIGEST = re.compile("[0-9a-f]{20}")
_STORED_NAME = re.compile(r"(?P<reader>[^:]*?)(?::(?P<file>.*?))?(?:\.(?P<split>train|dev|all))?(?P<raw>\.raw)?")
_UNNAMED = "your data"
_FRAME_COPIES = ("frame.parquet", "frames")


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


def _readable(file: str) -> str:
    return _UNNAMED if file in _FRAME_COPIES else file


def _training_data(run: ReportedRun) -> str | None:
    """A model's folder holds no path of its user's, so the file's name is in the record of its run, if anywhere."""
    if not run.config or not (data := run.config["about"].get("data")):
        return None
    if dataset := data.get("dataset"):
        return str(dataset).partition("@")[0]
    corpus: str = data["corpus"]["name"]
    if data.get("credit") != Corpus.credit:
        return corpus
    for name in ("run.json", "sweep.json"):
        with suppress(UserError, OSError, KeyError):
            folder = run_of(as_path(run.subject.path))
            if folder and (source := read_json(folder / name)["recipe"]["source"]):
                return _readable(source.rstrip("/").rpartition("/")[2])
    return _UNNAMED if corpus in CORPORA.built_in else corpus


def _set_name(run: ReportedRun, result: Result) -> str:
    if result.suite not in (TASK, "own") or not (stored := _STORED_NAME.fullmatch(result.name)):
        return result.name
    corpus = run.config["about"].get("data", {}).get("corpus", {}).get("name") if run.config else None
    if stored["file"]:
        name = _readable(stored["file"])
    elif stored["reader"] == corpus and (source := _training_data(run)) and source != corpus:
        name = source
    else:
        return result.name
    notes = [] if result.suite == TASK else [stored["reader"]]
    # Another table than the model's is scored whole by default.
    if stored["split"] and not (stored["file"] and stored["split"] == "all"):
        notes.append(f"{stored['split']} rows")
    if stored["raw"]:
        notes.append("raw text")
    return f"{name} ({', '.join(notes)})" if notes else name


def with_set_names(groups: Sequence[Group], figures: pl.DataFrame) -> tuple[list[Group], pl.DataFrame]:
    """A user's data goes by its file's name, where results are stored under that of the corpus that read it.

    Results of one stored name and the same items get one name. No two of a model's results get the same.
    """
    names: dict[tuple[str, str], str] = {}
    for group in groups:
        for run in group.runs:
            for result in run.results.values():
                names.setdefault((result.name, result.data or group.name), _set_name(run, result))
    for group in groups:
        keys = {(one.name, one.data or group.name) for run in group.runs for one in run.results.values()}
        alike = [key for key in keys if any(names[other] == names[key] and other[0] != key[0] for other in keys)]
        names |= {key: f"{names[key]} ({key[0]})" for key in alike}

    def renamed(run: ReportedRun, group: Group) -> ReportedRun:
        results = (replace(one, name=names[one.name, one.data or group.name]) for one in run.results.values())
        return replace(run, results={one.name: one for one in results})

    column = [names[key] for key in figures.select("evaluation", pl.coalesce("data", "model")).rows()]
    groups = [replace(group, runs=[renamed(run, group) for run in group.runs]) for group in groups]
    return groups, figures.with_columns(evaluation=pl.Series(column, dtype=pl.String))


def _settings(config: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    about = config["about"]
    yield "recipe", about.get("title")
    yield "data", about.get("data", {}).get("source_digest")
    yield from ((key, about.get(key)) for key in ("vectors", "start_from", *MODELS))
    sections = {"corpus": about.get("data", {}).get("corpus", {})}
    sections |= {part: config["model"][part] or {} for part in _PARTS} | {"train": about.get("training", {})}
    for registry in (WORDS, ENCODERS, TASKS):
        # A model from before a setting existed has its default.
        if sections[registry.section]["name"] in registry.built_in:
            sections[registry.section] = registry.complete(sections[registry.section])
    for section, values in sections.items():
        for key, value in values.items():
            if (section, key) != ("train", "seed"):
                yield section if key == "name" else f"{section}.{key}", value


def _in_words(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    return value if isinstance(value, str) else json.dumps(value)


def _known_as(key: str, value: Any, run: ReportedRun, groups: Sequence[Group]) -> str:
    """A setting for a reader. Data or a model that is stored as a hash, or pinned to a commit, goes by its name."""
    if key == "data":
        return _training_data(run) or "unknown"
    if key not in ("start_from", *MODELS) or not value:
        return _in_words(value)
    if not _DIGEST.fullmatch(value):
        return re.sub("@[0-9a-f]{40}", "", value)
    known = {shipped_digest(shipped_folder(name)): name for name in SHIPPED}
    known |= {one.subject.digest: _called(one) for group in groups for one in group.runs}
    return known.get(value, "another model")


def differing_settings(groups: Sequence[Group]) -> dict[str, dict[str, str]]:
    """For each setting that has two values among the models that have it, each one's value.

    Values that differ under one name, such as two versions of a file, are numbered.
    """
    each = {group.name: dict(_settings(config)) for group in groups if (config := group.runs[0].config)}
    table: dict[str, dict[str, str]] = {}
    runs = {group.name: group.runs[0] for group in groups}
    for key in dict.fromkeys(key for flat in each.values() for key in flat):
        values = {name: flat[key] for name, flat in each.items() if key in flat}
        exact = {name: _in_words(value) for name, value in values.items()}
        if len(set(exact.values())) > 1:
            row = {name: _known_as(key, value, runs[name], groups) for name, value in values.items()}
            table[key] = {}
            for name, words in row.items():
                versions = list(dict.fromkeys(exact[other] for other in row if row[other] == words))
                table[key][name] = f"{words} ({versions.index(exact[name]) + 1})" if versions[1:] else words
    return table
