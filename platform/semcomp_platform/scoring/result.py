"""One model's result on one set, as it is printed and as `evaluations/NAME.json` holds it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.files import fingerprint
from semcomp.io.formats import Format
from semcomp.io.paths import AnyPath
from semcomp.io.prefixes import with_prefix
from semcomp.serialization.card import literal
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import ModelReference
from semcomp.training.config import TrainConfig
from semcomp_platform.corpora.tables.labels import counted
from semcomp_platform.recipes.resources import MODELS
from semcomp_platform.scoring.bootstrap import Replicates, interval, is_count, p_value

FORMAT = Format()
FOLDER = "evaluations"
TASK = "task"
"""The suite of each model's own task."""
_MOST_NAMED = 10
_SUMMARISED: tuple[str, ...]
_SUMMARISED = ("baselines", "subset", "dropped", "errors", "trained_rows", "all_rows", "unknown_labels")
_SUMMARISED += ("unreadable_rows", "caveat", "mean_of")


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
        about = config["about"]
        variant = variant_of(config, about.get("data", {}).get("fingerprint", digest))
        title = about.get("title") or config["model"]["encoder"]["name"]
        return cls(title, path, digest, variant, about.get("training", {}).get("seed"))


def variant_of(config: Mapping[str, Any], data: Any) -> str:
    """A fingerprint of all that made a model but its seed. `data` stands for its rows."""
    about, training = config["about"], dict(config["about"].get("training", {}))
    if training:
        # A run from before a setting existed is of the same variant as one that has its default.
        training = TrainConfig().model_dump(mode="json") | training
        del training["seed"]
    inputs = map(about.get, ("vectors", "reparse", "start_from", "known"))
    return fingerprint([config["model"], training, data, *inputs, *(about[name] for name in MODELS if name in about)])


@dataclass
class Result:
    """A figure `X_accuracy` rests on `X_count` items if `metrics` has that, and otherwise on `count`.

    data:       a fingerprint of the items, and `rows` one of a user's rows in any order; only results that share one
                of them can be paired
    sentences:  the distinct ones that were scored, and `trained_on` those that the model learned from, if it knows
    headline:   the figures for a summary
    details:    any of `baselines`, `subset`, `dropped`, `confusion`, `errors`, `examples`, `negations`, `speed`,
                `worst_queries`, `trained_rows`, `all_rows`, `unknown_labels`, `unreadable_rows`, `caveat` and `mean_of`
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
    rows: str | None = None

    @property
    def identities(self) -> set[tuple[str, str]]:
        """Results that share one are the same test of the same rows, whatever the corpus or its file is called."""
        own_task = "raw text" if self.name.endswith(".raw") else TASK
        test = own_task if self.suite == TASK else re.split("[:.]", self.name)[0]
        return {(test, key) for key in (self.data, self.rows) if key}

    @property
    def wholly_trained(self) -> bool:
        return "trained_rows" in self.details and "all_rows" not in self.details

    @property
    def caveats(self) -> list[str]:
        return list(caveats("rows", self.details))

    @property
    def figures(self) -> list[str]:
        return [name for name in self.metrics if not is_count(name)]

    def count(self, figure: str) -> int:
        return int(self.metrics.get(f"{figure.rpartition('_')[0]}_count", self.metrics["count"]))

    def summary(self, rivals: Iterable["Result"] = ()) -> dict[str, Any]:
        """The metrics, and beside them what a reader needs in order to trust them."""
        facts: dict[str, Any] = {"intervals": {name: interval(draws) for name, draws in self.replicates.items()}}
        facts |= {"sentences": self.sentences, "trained_on": self.trained_on}
        facts |= {key: self.details[key] for key in _SUMMARISED if self.details.get(key)}
        if rival := next((one for one in rivals if one.identities & self.identities), None):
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

    def file(self, folder: AnyPath) -> AnyPath:
        stem = re.sub(r"[^a-z0-9.-]", lambda match: f"_{ord(match[0]):x}", self.name)[:200]
        return folder / FOLDER / f"{stem}.json"

    def save(self, folder: AnyPath) -> None:
        rounded = {name: np.ma.masked_invalid(draws.round(6)).tolist() for name, draws in self.replicates.items()}
        with atomic_write(self.file(folder)) as draft:
            draft.write_text(json.dumps(FORMAT.stamped(asdict(self) | {"replicates": rounded})))


def caveats(rows: str, facts: Mapping[str, Any], markdown: bool = False) -> Iterator[str]:
    """`ScoredRows.facts` in words. `rows` is what to call them."""
    if whole := facts.get("all_rows"):
        (name, value), trained = next(iter(whole.items())), facts["trained_rows"]
        yield (
            f"{trained:,} of the {whole['count']:,} {rows} are copies of rows that the model learned from, so the "
            f"scores are of the other {whole['count'] - trained:,}. With the copies, {name} would be {value:.4f}."
        )
    elif "trained_rows" in facts:
        yield f"The model learned from all {facts['trained_rows']:,} {rows}, so these scores do not hold for new ones."
    if unknown := facts.get("unknown_labels"):
        listed = counted({literal(name) if markdown else name: unknown[name] for name in unknown}, _MOST_NAMED)
        yield f"The model had no training row of these labels, so their {rows} count as errors: {listed}."
    if unreadable := facts.get("unreadable_rows"):
        yield f"The model cannot read {unreadable:,} {rows}, and would abstain; each is scored by its likeliest label."
    if "caveat" in facts:
        yield facts["caveat"]


def mean_of(name: str, parts: Sequence[Result]) -> Result:
    """Parts with as many items are resampled alike, as translations of one another should be."""
    first, trained_on = parts[0], [part.trained_on for part in parts if part.trained_on is not None]
    metrics = {key: sum(part.metrics[key] for part in parts) / len(parts) for key in first.figures}
    metrics["count"] = sum(part.metrics["count"] for part in parts)
    replicates = {key: np.mean([part.replicates[key] for part in parts], axis=0) for key in first.replicates}
    details: dict[str, Any] = {"mean_of": [part.name for part in parts]}
    details |= {key: part.details[key] for part in parts for key in ("subset", "caveat") if key in part.details}
    data, sentences = fingerprint([part.data for part in parts]), sum(part.sentences or 0 for part in parts)
    facts = data, sentences, sum(trained_on) if trained_on else None, details
    return Result(name, first.suite, first.model, metrics, first.headline, replicates, *facts)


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
