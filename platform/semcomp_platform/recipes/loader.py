"""Recipes as YAML: the built-in ones in this folder, and users' own files."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from semcomp.errors import UserError, check_version, unknown
from semcomp.io.files import read_lines
from semcomp.io.hub import on_hub
from semcomp.io.paths import AnyPath, as_path, is_uri
from semcomp.io.prefixes import split_prefix, with_prefix
from semcomp.registry import TASKS
from semcomp.serialization.config import SHIPPED
from semcomp.serialization.reference import THEIRS
from semcomp.serialization.unpackaged import CLASSES, import_from, is_class_name, name_of
from semcomp_platform.corpora.hiding import SETS
from semcomp_platform.recipes.effects import defines_model, idle_settings, search_entries, with_applicable_search
from semcomp_platform.recipes.inheritance import FINE_TUNING, as_part, with_base_parts
from semcomp_platform.recipes.names import FOLDER, recipe_names
from semcomp_platform.recipes.schema import FORMAT_VERSION, PARTS, Recipe, is_model_path
from semcomp_platform.recipes.settings import MAX_CHARACTERS, MAX_DEPTH, nested, parse_setting, parse_yaml

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Recipe
Settings = Mapping[str, Any] | Sequence[str]

_DEFAULTS = {part: Recipe.model_fields[part].default for part in ("tokenizer", "words", "task")}
_PATHS = {"source": (), "vectors": ("auto", "glove", "none"), "lexicon": ("nrc",), "treebank": ("auto",)}
_PATHS["morphology"] = ("auto",)
"""Settings that are paths, but for some words."""
_STORED = {"format_version", "title", "reparse", "parser", "train.seed", "train.clip", "train.metric"}
"""A recipe that has all these keys is one that a run wrote, with every default."""
_LOST = "before its part is named, for a part under another name starts from its defaults; set it afterwards"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Layers:
    """A recipe's values so far. `named` has the dotted keys that are no defaults, and `chosen` those of the user.

    `base` is the nearest built-in recipe among its layers. The user's layers and presets are numbered from 1, and
    `ranks` has the last that gave each key. `typed` are the chosen keys that come from no stored recipe, and
    `lost` those of the last layer that it discarded itself, by naming their part after them.
    """

    values: dict[str, Any]
    named: frozenset[str] = frozenset()
    chosen: frozenset[str] = frozenset()
    base: str | None = None
    ranks: Mapping[str, int] = field(default_factory=dict)
    typed: frozenset[str] = frozenset()
    lost: frozenset[str] = frozenset()

    @property
    def next_rank(self) -> int:
        return max(self.ranks.values(), default=0) + 1

    def under(self, change: dict[str, Any], by_user: bool, rank: int = 0) -> "_Layers":
        keys, values = set(_keys(change)), merged(self.values, change)
        ranks = {**self.ranks, **dict.fromkeys(keys, rank or (self.next_rank if by_user else 0))}
        if not by_user:
            return replace(self, values=values, named=self.named | keys, ranks=ranks)
        if values.get("description") and ranks.get("description", 0) < max(map(ranks.__getitem__, keys), default=0):
            values |= {"description": ""} if _model_of(values) != _model_of(self.values) else {}
        typed = self.typed if keys >= _STORED else self.typed | keys
        gone = {key for key in self.typed if ranks[key] == rank and key.partition(".")[0] in PARTS} - set(_keys(values))
        return _Layers(values, self.named | keys, self.chosen | keys, self.base, ranks, typed, self.lost - keys | gone)


def _model_of(values: Mapping[str, Any]) -> list[Any]:
    """What a description speaks of."""
    names = [as_part(values.get(section)).get("name") for section in ("corpus", "words", "task")]
    return [*names, {key: value for key, value in as_part(values.get("encoder")).items() if defines_model(key, value)}]


def _keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{key}.")
        elif key in PARTS and not prefix:
            yield f"{key}.name"


def describe(name: str) -> str:
    return read_recipe(name).get("description", "")


def is_built_in(description: str) -> bool:
    return any(description in file.read_text(encoding="utf-8") for file in FOLDER.glob("*/*.yaml"))


def read_recipe(name: str) -> dict[str, Any]:
    """A recipe's values together with those that it extends, and not yet checked."""
    return _read(name, Path(), []).values


def portable_recipe(name: str) -> dict[str, Any]:
    """Values that need no other file of the user's. They leave to a built-in recipe what the user did."""
    layers = _read(name, Path(), [])
    base = read_recipe(layers.base) if layers.base else _DEFAULTS
    chosen = {key: layers.values[key] for key in ("search", "presets") if key in layers.chosen}
    return ({"extends": layers.base} if layers.base else {}) | _beyond(layers.values, base, layers.chosen) | chosen


def _beyond(values: Mapping[str, Any], base: Any, chosen: frozenset[str], prefix: str = "") -> dict[str, Any]:
    """Those of `values` that the user chose, or that `base` lacks."""
    base, beyond = base if isinstance(base, Mapping) else {"name": base}, {}
    for key, value in values.items():
        if f"{prefix}{key}" in chosen or key not in base or base[key] != value:
            is_section = isinstance(value, Mapping) and not prefix
            beyond[key] = _beyond(value, base.get(key), chosen, f"{key}.") if is_section else value
    return beyond


def load_recipe(
    recipe: RecipeLike, settings: Settings | None = (), *, encoding: str | None = None, **values: Any
) -> Recipe:
    """A built-in recipe's name, a YAML file, a recipe's values or a `Recipe`, changed by `settings` and then `values`.

    `settings` maps dotted keys to values, as in `{"train.epochs": 3, "encoder": MyEncoder}`, or lists them as `--set`
    takes them. `values` are top-level keys, such as `source` and `vectors`. A `preset` comes before all other changes.

    With `start_from`, the recipe takes that model's parts, wherever they are a built-in recipe's or defaults.
    """
    return _load(recipe, settings, encoding, values)[0]


def recipe_to_run(
    recipe: RecipeLike,
    settings: Settings | None,
    *,
    sweeps: bool,
    begun: bool,
    encoding: str | None = None,
    **values: Any,
) -> Recipe:
    """`load_recipe`, but it refuses a setting with no effect, unless that is a stored recipe's or the run has begun.

    Those get a warning, as does a plug-in task's.
    """
    loaded, layers = _load(recipe, settings, encoding, values, sweeps)
    idle, given = idle_settings(loaded, sweeps), loaded.settings()
    searched = [key for key, value in search_entries(loaded.search) if value is not None] if sweeps else []
    usual = Recipe.model_construct(corpus=None, encoder=None).settings()
    strict = not begun and loaded.task["name"] in TASKS.built_in
    # A file's setting may have been meant for a part that a later layer replaced.
    latest = max(layers.ranks.get(f"{section}.name", 0) for section in ("words", "encoder", "task"))
    for key, cause in sorted((idle | dict.fromkeys(layers.lost, _LOST)).items()):
        if strict and (key in searched or (key in layers.typed and layers.ranks[key] >= latest)):
            raise UserError(f"{key} has no effect {cause}.")
        # A stored recipe has the rates that `start_from` gave it, though no one chose those.
        inherited = FINE_TUNING.get(key.removeprefix("train."), usual.get(key))
        if key in layers.chosen and given.get(key) not in (usual.get(key), inherited):
            log.warning(f"{key} has no effect {cause}.")
    return loaded


def _load(
    recipe: RecipeLike, settings: Settings | None, encoding: str | None, values: Mapping[str, Any], sweeps: bool = False
) -> tuple[Recipe, _Layers]:
    folders = []
    if isinstance(recipe, Recipe):
        layers = _Layers({}).under(recipe.values(), by_user=True)
    elif isinstance(recipe, Mapping):
        layers = _extended({"title": "recipe"} | _plain(recipe), Path(), [], by_user=True)
    else:
        layers = _read(name := os.fspath(recipe), Path(), [])
        folders = [] if name in recipe_names() or is_uri(name) else [Path(name).expanduser().resolve().parent]
    changes = changes_of(settings, encoding)
    changes.append({key: _plain(value) for key, value in values.items() if value is not None})
    for preset in [change.pop("preset") for change in changes if "preset" in change]:
        layers = _with_preset(layers, preset)
    rank = layers.next_rank
    for change in changes:
        layers = layers.under(_anchored(change, Path()), True, rank)
    whole = {key: value for key, value in layers.values.items() if key != "presets"}
    for section in (*PARTS, "parser"):
        part = whole.get(section)
        import_named(part.get("name") if isinstance(part, Mapping) else part, folders)
    loaded = Recipe.of(with_base_parts(whole, layers.named, layers.chosen))
    loaded = loaded.with_length_limit(given="tokenizer.max_tokens" in layers.named)
    return with_applicable_search(loaded, layers.ranks, sweeps), layers


def import_named(name: object, folders: Sequence[Path] = ()) -> None:
    """Import the module of a `module:Class` that the user has given, as opposed to one that a model folder holds."""
    if is_class_name(name) and name not in CLASSES and "/" not in str(name):
        import_from(str(name).partition(":")[0], folders)


def changes_of(settings: Settings | None, encoding: str | None = None) -> list[dict[str, Any]]:
    """Each setting as a nested mapping. `encoding` is the corpus's."""
    if isinstance(settings, Mapping):
        changes = [nested(str(key), _plain(value)) for key, value in settings.items()]
    else:
        changes = [parse_setting(one) for one in ([settings] if isinstance(settings, str) else settings or ())]
    return [*changes, {"corpus": {"encoding": encoding}}] if encoding else changes


def _plain(value: Any) -> Any:
    """A Python value as YAML would hold it, with a class under its name."""
    if isinstance(value, type):
        return name_of(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _with_preset(layers: _Layers, name: object) -> _Layers:
    presets = layers.values.get("presets") or {}
    if not isinstance(presets, dict) or not all(isinstance(change, dict) for change in presets.values()):
        raise UserError("The recipe's presets are not named settings; write 'presets: {big: {encoder: {size: 300}}}'.")
    if not presets:
        raise UserError("This recipe has no presets; leave the preset out.")
    if str(name) not in presets:
        raise unknown("preset", str(name), presets)
    # At the paper's sizes it is still the same system, with the same published figures.
    title = layers.values.get("title", "") + ("" if name == "paper" else f" {name}")
    return layers.under({"title": title} | presets[str(name)], f"presets.{name}" in layers.chosen, layers.next_rank)


def merged(base: Any, change: Any) -> Any:
    """Mappings merge key by key. A part keeps its settings under its own name, and loses them under another."""
    if isinstance(change, Mapping) and isinstance(base, str):
        base = {"name": base}
    if not isinstance(base, Mapping):
        return change
    if "name" in base and change == base["name"]:
        return base
    if not isinstance(change, Mapping) or change.get("name", base.get("name")) != base.get("name"):
        return change
    return {**base, **{key: merged(base.get(key), change[key]) for key in change}}


def _read(name: str, beside: AnyPath, children: list[AnyPath]) -> _Layers:
    path = FOLDER / f"{name}.yaml" if name in recipe_names() else _located(name, beside)
    if not path.is_file() and not path.name.lower().endswith((".yaml", ".yml")):
        raise unknown("recipe", name, recipe_names())
    if path in children or len(children) > MAX_DEPTH:
        raise UserError(f"{path} extends itself, or lies over {MAX_DEPTH} recipes deep; remove an 'extends'.")
    text = ""
    for line in read_lines(path, remedy="save it as UTF-8"):
        if len(text := text + line) > MAX_CHARACTERS:
            break
    values = parse_yaml(text, path)
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a recipe; start it with a line such as 'extends: sst/tree-lstm'.")
    check_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    values.setdefault("title", name if name in recipe_names() else Path(path.name).stem)
    layers = _extended(values, path.parent, [*children, path], by_user=name not in recipe_names())
    return replace(layers, base=name) if name in recipe_names() else layers


def _extended(values: dict[str, Any], folder: AnyPath, children: list[AnyPath], by_user: bool) -> _Layers:
    base = _read(str(values.pop("extends")), folder, children) if "extends" in values else _Layers(_DEFAULTS)
    if "preset" in values:
        base = _with_preset(base, values.pop("preset"))
    cleared: dict[str, Any] = base.values | {key: {} for key in ("search", "presets") if key in values}
    return replace(base, values=cleared).under(_anchored(values, folder), by_user)


def _located(value: str, beside: AnyPath) -> AnyPath:
    whole = is_uri(value) or Path(value).expanduser().is_absolute()
    return as_path(value if whole else beside / value)


def _anchored(values: dict[str, Any], folder: AnyPath) -> dict[str, Any]:
    """Paths in a recipe file start from that file's folder, and those on the command line from the current one."""
    result = dict(values)
    for part, key, is_user_path in (
        ("corpus", "seeds", lambda value: True),
        ("corpus", "without", lambda value: value not in SETS),
        ("task", "wordnet", lambda value: value != "auto"),
        ("task", "ner", lambda value: (folder / value).is_dir()),
    ):
        section = result.get(part)
        if isinstance(section, Mapping) and isinstance(section.get(key), str) and is_user_path(section[key]):
            result[part] = {**section, key: str(_located(section[key], folder))}
    for key, value in values.items():
        if key in ("teacher", "start_from") and isinstance(value, str | Path):
            model, prefix = split_prefix(value)
            is_name = key == "teacher" or on_hub(model) or model in SHIPPED or str(model).startswith(THEIRS)
            if not is_name or (folder / str(model)).is_dir():
                result[key] = with_prefix(_located(str(model), folder), prefix)
        elif isinstance(value, str | Path):
            if key == "parser":
                is_path = is_model_path(str(value), folder)
                is_path &= not on_hub(value) and (value not in SHIPPED or (folder / str(value)).is_dir())
            else:
                is_path = key in _PATHS and value not in _PATHS[key] and not (key == "source" and on_hub(value))
            if is_path:
                result[key] = str(_located(str(value), folder))
    return result


def parts_set(defaults: dict[str, Any], changes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Settings for a command that takes only some of a recipe's parts."""
    for change in changes:
        if others := change.keys() - defaults.keys():
            raise UserError(f"--set {min(others)} has no effect here; start its key with {'. or '.join(defaults)}.")
        defaults = merged(defaults, change)
    return defaults
