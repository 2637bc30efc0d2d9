"""The settings of recipes, of their built-in parts and of a server, from their configs; and the built-in recipes."""

from collections.abc import Container, Iterator

from generator.markdown import contents, default_of, docstring, prose, table, type_of
from semcomp.config import Config
from semcomp.registry import ENCODERS, NEWEST_NORMALIZER, NORMALIZER, PARSERS, TASKS, TOKENIZERS, WORDS, Registry
from semcomp.training.config import TrainConfig
from semcomp_platform.recipes.loader import read_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.registry import CORPORA, EVALUATIONS
from semcomp_serving.config import DeploymentConfig, Limits, ServerConfig

_RECIPES = "../../platform/semcomp_platform/recipes"
_REGISTRIES = {
    "Corpus": CORPORA,
    "Tokenizer": TOKENIZERS,
    "Words": WORDS,
    "Encoder": ENCODERS,
    "Task": TASKS,
    "Parser": PARSERS,
    "Evaluation": EVALUATIONS,
}
_SECTIONS = ("Recipe keys", "Training", "Server", "Served model", "Server limits", "Built-in recipes")


def _description(config: type[Config], name: str) -> str:
    """A subclass that only changes a default has its base's."""
    fields = (getattr(kind, "model_fields", {}).get(name) for kind in config.__mro__)
    return next((field.description for field in fields if field and field.description), "")


def _settings(config: type[Config], prefix: str = "", without: Container[str] = ()) -> str:
    """A setting that can only be null is one that this part does not take."""
    schema = config.model_json_schema()
    rows = (
        [f"`{prefix}{name}`", type_of(field), default_of(name, schema), prose(_description(config, name))]
        for name, field in schema["properties"].items()
        if name not in without and field.get("type") != "null"
    )
    return table(["Setting", "Type", "Default", "Description"], rows)


def _names(registry: Registry) -> list[str]:
    """Plug-ins are left out, for they differ between machines; so are the evaluations that have nothing to set."""
    names = sorted(registry.built_in)
    return [name for name in names if registry is not EVALUATIONS or registry.find(name).Config.model_fields]


def _parts() -> Iterator[str]:
    for kind, registry in _REGISTRIES.items():
        for name in _names(registry):
            part = registry.find(name)
            yield f"## {kind} `{name}`"
            yield from docstring(part.__doc__)
            yield _settings(part.Config, f"{registry.section}.") or "It has no settings."


def _server() -> Iterator[str]:
    yield "## Server"
    yield "`semcomp serve` takes these as `--set KEY=VALUE`. A Serve config has them as `args`, beside `models`."
    yield _settings(ServerConfig, without=("models", "limits"))
    yield "## Served model"
    yield (
        "`--set KEY=VALUE` is for every model and index, and `--set NAME.KEY=VALUE` for one; `name` and `path` are "
        "given as `NAME=PATH`. In a Serve config, these are the keys of each of `models`."
    )
    yield _settings(DeploymentConfig)
    yield "## Server limits"
    yield from docstring(Limits.__doc__)
    yield _settings(Limits, "limits.")


def _recipe_row(name: str) -> list[str]:
    recipe = read_recipe(name)
    presets = ", ".join(f"`{preset}`" for preset in recipe.get("presets") or ())
    return [f"[`{name}`]({_RECIPES}/{name}.yaml)", prose(recipe.get("description")), presets]


def blocks() -> Iterator[str]:
    yield contents({section: section for section in _SECTIONS})
    links = (
        [kind, contents({f"`{name}`": f"{kind} {name}" for name in _names(registry)})]
        for kind, registry in _REGISTRIES.items()
    )
    yield table(["Part", "Built in"], links)
    yield "## Recipe keys"
    yield (
        "Set any key in a recipe's YAML, or as `--set KEY=VALUE`. A part is given by its name, or as a mapping of "
        "`name` and its settings. The defaults on this page hold where the recipe gives no value. A recipe file may "
        "also have `extends`, the recipe that it changes, and `presets`, named sets of changes for `--preset`. "
        f"Every tokenizer also takes `{NORMALIZER}`, from 0 to the default, {NEWEST_NORMALIZER}."
    )
    yield _settings(Recipe, without=("train",))
    yield "## Training"
    yield _settings(TrainConfig, "train.")
    yield from _parts()
    yield from _server()
    yield "## Built-in recipes"
    yield table(["Recipe", "Description", "Presets"], map(_recipe_row, recipe_names()))
