"""Train, sweep, evaluate, predict, embed, dedupe, index, search and report from Python, as those commands do.

`datasets` is `semcomp data`. To train:

    from semcomp_platform import run

    trained = run("table/average", source=frame, out="runs/intents", settings={"corpus.label": "intent"})
    trained.model.predict(["Where is my card?"])

`TextClassifier` and `TextEmbedder` are scikit-learn estimators.

Importing this package loads nothing heavy, and Ray is imported only for work that needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semcomp.errors import naming_the_install

if TYPE_CHECKING:
    from semcomp_platform.api.evaluation import Scores, datasets, evaluate, report
    from semcomp_platform.api.retrieval import index, search
    from semcomp_platform.api.tables import dedupe, embed, predict
    from semcomp_platform.api.training import Run, run, sweep
    from semcomp_platform.estimators.classifier import TextClassifier
    from semcomp_platform.estimators.embedder import TextEmbedder
    from semcomp_platform.recipes.loader import load_recipe
    from semcomp_platform.recipes.schema import Recipe

__all__ = [
    "Recipe",
    "Run",
    "Scores",
    "TextClassifier",
    "TextEmbedder",
    "datasets",
    "dedupe",
    "embed",
    "evaluate",
    "index",
    "load_recipe",
    "predict",
    "report",
    "run",
    "search",
    "sweep",
]
_NAMES = {
    "api.evaluation": ["Scores", "datasets", "evaluate", "report"],
    "api.retrieval": ["index", "search"],
    "api.tables": ["dedupe", "embed", "predict"],
    "api.training": ["Run", "run", "sweep"],
    "estimators.classifier": ["TextClassifier"],
    "estimators.embedder": ["TextEmbedder"],
    "recipes.loader": ["load_recipe"],
    "recipes.schema": ["Recipe"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with naming_the_install():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
