"""The whole of `semcomp evaluate`: what a name means for a model, and where its results are kept."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from semcomp.errors import UserError, unknown
from semcomp.inference.abilities import Ability, refusal
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.registry import ENCODERS, TASKS
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.serialization.unpackaged import find_class, is_class_name
from semcomp_platform.evaluations import PROBED, SUITES, members
from semcomp_platform.evaluations.evaluation import Evaluation
from semcomp_platform.registry import CORPORA, EVALUATIONS, Unfit
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool
from semcomp_platform.runtime.storage_checks import require_readable
from semcomp_platform.scoring.result import Result, results_in
from semcomp_platform.scoring.suite import EvaluationJob, run_evaluations

log = logging.getLogger(__name__)


@dataclass
class Assessment:
    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def assess(
    cluster: Cluster,
    model: Location,
    on: Sequence[str] = (),
    source: Location | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    raw_text: bool = False,
    pool: Pool | None = None,
    out: Location | None = None,
    rival: Location | None = None,
) -> Assessment:
    """Score `model` on sets, suites and corpora; by default on its own corpus. `settings` are those of a single one.

    A member of a suite that cannot be scored is skipped, with the reason. The results are kept in `out`, by default the
    model's run folder if it has one. A `rival` is a model that will be scored on the same rows.
    """
    found, pool, done = find_model(model), pool or Pool(), Assessment()
    config = {} if found.is_baseline else read_config(found.where)[1]
    corpus, labels = config.get("about", {}).get("data", {}).get("corpus"), config.get("model", {}).get("labels", [])
    abilities = _abilities(config)
    corpora, sets = _corpora_and_sets(on, corpus and corpus["name"], abilities, model)
    if len(corpora) + len(sets) > 1 and (source or settings):
        raise UserError("--source, --set and --encoding are for one set at a time; give --on one name.")
    folder = _home(found, out)

    jobs, sources = {}, _sources(model, rival)
    for name, asked in sets.items():
        try:
            evaluation: Evaluation = EVALUATIONS.build({"name": name, **(settings or {})}, source, split or "test")
            evaluation.split = split or evaluation.usual_split(sources)
            evaluation.require(labels)
            if evaluation.needs not in abilities:
                encoder = config["model"]["encoder"]["name"] if config else "sentence-transformers"
                raise Unfit(str(refusal(encoder, evaluation.needs)))
            jobs[evaluation.title(name)] = EvaluationJob.of(evaluation)
        except Unfit as error:
            if asked:
                raise
            done.skipped[name] = str(error)
    pool.require_room(cluster)
    if found.index:
        require_readable(cluster, found.index, "MODEL")

    for name in corpora:
        from semcomp_platform.scoring.corpus_result import corpus_result

        part = {**(corpus if corpus and corpus["name"] == name else {"name": name}), **(settings or {})}
        result = corpus_result(cluster, found.where, part, source, split=split, raw_text=raw_text, pool=pool)
        done.results[result.name] = result
    for name, outcome in (run_evaluations(cluster, found, jobs, pool) if jobs else {}).items():
        if isinstance(outcome, Result):
            done.results[name] = outcome
        else:
            done.skipped[name] = outcome
    if not done.results:
        raise UserError(next(iter(done.skipped.values())))
    if folder:
        _keep(done, folder, asked=out is not None)
    return done


def _sources(*models: Location | None) -> set[str]:
    found = [find_model(model) for model in models if model]
    data = [read_config(one.where)[1].get("about", {}).get("data", {}) for one in found if not one.is_baseline]
    return {facts["source_digest"] for facts in data if facts.get("source_digest")}


def _abilities(config: dict[str, Any]) -> set[Ability]:
    """`config` is empty for a baseline."""
    if not config:
        return {"vectors"}
    encoder, task = (config["model"][part]["name"] for part in ("encoder", "task"))
    return ENCODERS.find(encoder).abilities() | TASKS.find(task).abilities()


def _corpora_and_sets(
    on: Sequence[str], trained_on: str | None, abilities: set[Ability], model: Location
) -> tuple[list[str], dict[str, bool]]:
    """The corpora for the model's own task; and the sets, each with whether it was asked for by name."""
    if not on and not trained_on:
        raise UserError(f"{model} does not name the corpus that it was trained on; give a set or a suite with --on.")
    corpora, sets = [], dict[str, bool]()
    for name in dict.fromkeys(on or [trained_on or ""]):
        if name in PROBED and PROBED[name][0] not in abilities:
            log.info(f"The model has no head for {name}, so its vectors are scored: --on {(name := PROBED[name][1])}.")
        if name in SUITES:
            sets = dict.fromkeys(members(name), False) | sets
        elif name != trained_on and (name in EVALUATIONS.names() or _is_evaluation(name)):
            sets[name] = True
        elif name in CORPORA.names() or is_class_name(name):
            corpora.append(name)
        else:
            raise unknown("set, suite or corpus", name, {*SUITES, *EVALUATIONS.names(), *CORPORA.names()})
    return corpora, sets


def _is_evaluation(name: str) -> bool:
    return is_class_name(name) and issubclass(find_class(name), Evaluation)


def _home(found: ModelReference, out: Location | None) -> AnyPath | None:
    if out is None:
        if isinstance(found.where, str) or found.where.name != "model":
            return None
        return found.where.parent if (found.where.parent / "metrics.json").is_file() else None
    folder, digest = as_path(out), found.digest()
    if folder.is_file() or (folder / "config.json").is_file() or (folder / "modules.json").is_file():
        raise UserError(f"{folder} is a file or a model; give --out a folder of its own.")
    if (folder / "model" / "config.json").is_file():
        holders = [find_model(folder).digest()]
    else:
        holders = [result.model.digest for result in results_in(folder)]
    if (others := set(holders) - {digest}) - found.unpinned_digests():
        raise UserError(f"{folder} belongs to another model, commit or prefix; give --out a folder for each.")
    if others:
        log.warning(found.unpinned_warning(f"Some results in {folder}", "give --out a new folder"))
    return folder


def _keep(done: Assessment, folder: AnyPath, asked: bool) -> None:
    try:
        for result in done.results.values():
            result.save(folder)
        log.info(f"The results are kept in {folder}, for semcomp report.")
    except (OSError, UserError) as error:
        if asked:
            raise
        log.warning(f"The results could not be kept in {folder} ({error}); to keep them, give --out.")
