"""Train, sweep, evaluate, predict, embed, index, search and report from Python, as the commands of those names do.

`datasets` is `semcomp data`. To train:

    from semcomp_platform import run

    trained = run("table/average", source=frame, out="runs/intents", settings={"corpus.label": "intent"})
    trained.model.predict(["Where is my card?"])

`TextClassifier` and `TextEmbedder` are scikit-learn estimators.

Importing this package loads nothing heavy, and Ray is imported only for work that needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semcomp_platform.api import (
        Recipe,
        Run,
        Scores,
        datasets,
        embed,
        evaluate,
        index,
        load_recipe,
        predict,
        report,
        run,
        search,
        sweep,
    )
    from semcomp_platform.estimators.classifier import TextClassifier
    from semcomp_platform.estimators.embedder import TextEmbedder

__all__ = [
    "Recipe",
    "Run",
    "Scores",
    "TextClassifier",
    "TextEmbedder",
    "datasets",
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
_MODULES = {"TextClassifier": "estimators.classifier", "TextEmbedder": "estimators.embedder"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
