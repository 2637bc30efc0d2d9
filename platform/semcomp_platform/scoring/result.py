"""One model's result on one set, as it is printed and as `evaluations/NAME.json` holds it."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.files import fingerprint
from semcomp.io.formats import Format
from semcomp.io.paths import AnyPath
from semcomp.io.prefixes import with_prefix
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import ModelReference
from semcomp.training.config import TrainConfig
from semcomp_platform.recipes.resources import MODELS
from semcomp_platform.scoring.bootstrap import Replicates, interval, is_count, p_value

FORMAT = Format()
FOLDER = "evaluations"


@dataclass(frozen=True)
class Subject:
    """The model that was scored. Those that differ in their seed alone have one `variant`."""

    title: str
    path: str
    digest: str
    variant: str
    seed: int | None = None

    @classmethod
    def of(cls, found: ModelReference) -> "Subject":
        path, digest = found.name, found.digest()
        if found.is_baseline:
            title = (found.asked or str(found.where)).rstrip("/").rpartition("/")[2]
            return cls(with_prefix(title, found.prefix), path, digest, digest)
        config = read_config(found.where)[1]
        about, training = config["about"], dict(config["about"].get("training", {}))
        if training:
            # A run from before a setting existed is of the same variant as one that has its default.
            training = TrainConfig().model_dump(mode="json") | training
        seed, data = training.pop("seed", None), about.get("data", {}).get("fingerprint", digest)
        inputs = map(about.get, ("vectors", "reparse", "start_from", "known"))
        models = [about[name] for name in MODELS if name in about]
        variant = fingerprint([config["model"], training, data, *inputs, *models])
        return cls(about.get("title") or config["model"]["encoder"]["name"], path, digest, variant, seed)


@dataclass
class Result:
    """A figure `X_accuracy` rests on `X_count` items if `metrics` has that, and otherwise on `count`.

    data:       a fingerprint of the items; only results that share it can be paired
    sentences:  the distinct ones that were scored, and `trained_on` those that the model learned from, if it knows
    headline:   the figures for a summary
    details:    any of `baselines`, `subset`, `dropped`, `confusion`, `errors`, `examples`, `negations`, `speed`
                and `worst_queries`
    """

    name: str
    suite: str
    model: Subject
    metrics: dict[str, float]
    headline: list[str]
    replicates: dict[str, Replicates] = field(default_factory=dict)
    data: str | None = None
    sentences: int | None = None
    trained_on: int | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def figures(self) -> list[str]:
        return [name for name in self.metrics if not is_count(name)]

    def count(self, figure: str) -> int:
        return int(self.metrics.get(f"{figure.rpartition('_')[0]}_count", self.metrics["count"]))

    def summary(self, rival: "Result | None" = None) -> dict[str, Any]:
        """The metrics, and beside them what a reader needs in order to trust them."""
        facts: dict[str, Any] = {"intervals": {name: interval(draws) for name, draws in self.replicates.items()}}
        facts |= {"sentences": self.sentences, "trained_on": self.trained_on}
        facts |= {
            key: self.details[key] for key in ("baselines", "subset", "dropped", "errors") if self.details.get(key)
        }
        if rival and rival.data == self.data:
            facts["against"] = {
                name: {
                    "value": rival.metrics[name],
                    "difference": self.metrics[name] - rival.metrics[name],
                    "interval": interval(draws - rival.replicates[name]),
                    "p_value": p_value(draws, rival.replicates[name]),
                }
                for name, draws in self.replicates.items()
                if name in rival.replicates
            }
        return self.metrics | facts

    def save(self, folder: AnyPath) -> None:
        rounded = {name: np.ma.masked_invalid(draws.round(6)).tolist() for name, draws in self.replicates.items()}
        file = re.sub(r"[^a-z0-9.-]", lambda match: f"_{ord(match[0]):x}", self.name)[:200]
        with atomic_write(folder / FOLDER / f"{file}.json") as draft:
            draft.write_text(json.dumps(FORMAT.stamped(asdict(self) | {"replicates": rounded})))


def results_in(folder: AnyPath) -> list[Result]:
    return sorted((_read(file) for file in (folder / FOLDER).glob("*.json")), key=lambda result: result.name)


def _read(file: AnyPath) -> Result:
    values = FORMAT.read(file)
    del values["format_version"]
    try:
        values["replicates"] = {name: np.array(draws, np.float64) for name, draws in values["replicates"].items()}
        return Result(model=Subject(**values.pop("model")), **values)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise UserError(f"{file} is not a whole result; delete it, and evaluate the model again.") from None
