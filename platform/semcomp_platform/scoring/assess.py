"""The whole of `semcomp evaluate`: what a name means for a model, and where its results are kept."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from semcomp.errors import UserError, unknown
from semcomp.inference.abilities import Ability, refusal
from semcomp.io.hub import on_hub
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.io.prefixes import split_prefix
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.serialization.unpackaged import find_class, is_class_name
from semcomp_platform.corpora.corpus import Corpus
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.evaluations import PROBED, SUITES, members
from semcomp_platform.evaluations.evaluation import Evaluation
from semcomp_platform.evaluations.user_tables import UserTable
from semcomp_platform.recipes.loader import read_recipe
from semcomp_platform.registry import CORPORA, EVALUATIONS, Unfit
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool
from semcomp_platform.runtime.storage_checks import require_readable
from semcomp_platform.scoring.learned_reading import LearnedReading
from semcomp_platform.scoring.pair_scores import abilities_in
from semcomp_platform.scoring.result import Result, mean_of, results_in
from semcomp_platform.scoring.suite import EvaluationJob, run_evaluations
from semcomp_platform.scoring.trained_rows import run_of, stored_keys

_READING = ("split", "group", "time", "missing", "encoding")

log = logging.getLogger(__name__)


@dataclass
class Assessment:
    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    source: Location | None = None
    """That of its run, if its own corpus was read from there."""
    data: dict[str, Any] = field(default_factory=dict)
    """What the model recorded of its data. A rival's rows are chosen by that too."""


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
    like: Assessment | None = None,
) -> Assessment:
    """Score `model` on sets, suites and corpora; by default on its own corpus. `settings` are those of a single one.

    A member of a suite that cannot be scored is skipped, with the reason. The results are kept in `out`, by default the
    model's run folder if it has one. A `rival` is a model that will be scored on the same rows, and `like` its
    assessment if that came first.
    """
    (model, index), rival = model_and_index(model), rival and model_and_index(rival)[0]
    on = ["retrieval"] if index and not on else on
    found, pool, done = find_model(model), pool or Pool(), Assessment()
    config = {} if found.is_baseline else read_config(found.where)[1]
    done.data = config.get("about", {}).get("data", {})
    corpus, labels = done.data.get("corpus"), config.get("model", {}).get("labels", [])
    abilities = abilities_in(config)
    corpora, sets = _corpora_and_sets(on, corpus and corpus["name"], abilities, model)
    if len(corpora) + len(sets) > 1 and (source or settings):
        raise UserError("--source, --set and --encoding are for one set at a time; give --on one name.")
    folder, run = _home(found, out), run_of(found.where)
    if like and len(corpora) + len(sets) == 1:
        source = source or like.source

    jobs, means, sources = dict[str, EvaluationJob](), {}, _sources(model, rival)
    for name, asked in sets.items():
        try:
            reading = LearnedReading(EVALUATIONS.find(name).Config, settings or {}, source, [model, rival])
            evaluation: Evaluation = EVALUATIONS.build({"name": name, **reading.settings}, source, split or "test")
            evaluation.split = split or evaluation.usual_split(sources)
            evaluation.require(labels)
            if isinstance(evaluation, UserTable):
                stored = (stored_keys(find_model(one).where) for one in (model, rival) if one)
                evaluation.learned = [keys for keys in stored if keys is not None]
            if evaluation.needs not in abilities and not (evaluation.compared and "pairs" in abilities):
                encoder = config["model"]["encoder"]["name"] if config else "sentence-transformers"
                raise Unfit(str(refusal(encoder, evaluation.needs)))
            with reading.splitting():
                jobs |= (parts := {part.title(name): EvaluationJob.of(part) for part in evaluation.parts()})
            if len(parts) > 1:
                means[evaluation.title(name)] = list(parts)
        except Unfit as error:
            if asked:
                raise
            done.skipped[name] = str(error)
    pool.require_room(cluster)
    if found.index:
        require_readable(cluster, found.index, "MODEL")

    for name in corpora:
        from semcomp_platform.scoring.corpus_result import corpus_result

        is_own = corpus and corpus["name"] == name
        part = corpus
        if not is_own:
            part = {"name": name, **LearnedReading(CORPORA.find(name).Config, settings or {}, source, [model]).settings}
        theirs = like.data.get("corpus", {}) if like else {}
        part = {**part, **{key: theirs[key] for key in _READING if key in part and key in theirs}, **(settings or {})}
        options: dict[str, Any] = {"split": split, "raw_text": raw_text, "pool": pool, "rival": _folder_of(rival)}
        score = partial(corpus_result, cluster, found.where, part, recorded=like.data if like else None, **options)
        if is_own and run and not source and (recorded := _source_of(run)):
            kept = None if settings or raw_text or rival else _kept(run, found, name, split)
            done.source, result = _from_run(score, recorded, kept, done.data["credit"] == Corpus.credit)
        else:
            result = score(source=source)
        done.results[result.name] = result
    for name, outcome in (run_evaluations(cluster, found, jobs, pool, index) if jobs else {}).items():
        if isinstance(outcome, Result):
            done.results[name] = outcome
        else:
            done.skipped[name] = outcome
    for name, titles in means.items():
        if done.results.keys() >= set(titles):
            done.results[name] = mean_of(name, [done.results[title] for title in titles])
    if not done.results:
        raise UserError(next(iter(done.skipped.values())))
    if folder:
        _keep(done, folder, asked=out is not None)
    return done


def model_and_index(given: Location) -> tuple[Location, AnyPath | None]:
    """An index stands for its model, and is what a set of queries searches."""
    if on_hub(given) or not ((folder := as_path(split_prefix(given)[0])) / "index.json").is_file():
        return given, None
    from semcomp.search.stored.manifest import published

    return published(folder).model_name(folder), folder


def _folder_of(model: Location | None) -> AnyPath | None:
    return read_config(found.where)[0] if model and not (found := find_model(model)).is_baseline else None


def _source_of(run: AnyPath) -> str | None:
    return read_recipe(str(file)).get("source") if (file := run / "recipe.yaml").is_file() else None


def _is_there(source: str) -> bool:
    """A file, a folder, a glob or a dataset on the Hub."""
    with suppress(UserError):
        return bool(on_hub(source) or as_path(source).exists() or existing_tables(source, "--source"))
    return False


def _kept(run: AnyPath, found: ModelReference, corpus: str, split: str | None) -> Result | None:
    """The result that the run itself left."""
    from semcomp_platform.scoring.task_result import named

    names, digest = [named(corpus, one) for one in ([split] if split else ["test", "dev"])], found.digest()
    results = {result.name: result for result in results_in(run) if result.model.digest == digest}
    return next((results[name] for name in names if name in results), None)


def _from_run(
    score: Callable[..., Result], source: str, kept: Result | None, is_users: bool
) -> tuple[str | None, Result]:
    """On the source that a run recorded. Its own result stands in if that is gone, or has no rows held out."""
    if _is_there(source):
        result = score(source=source)
        if not (kept and result.wholly_trained) or kept.wholly_trained:
            return source, result
        log.info("The model has learned from all those rows, so this is its run's result, from when it had not.")
        return source, kept
    if not is_users:
        return None, score()
    if not kept:
        raise UserError(f"The model was trained on {source}, which is no longer there; give its rows with --source.")
    log.info(f"The run's source is no longer there, so this is the result that it kept, {kept.name}.")
    return None, kept


def _sources(*models: Location | None) -> set[str]:
    found = [find_model(model) for model in models if model]
    data = [read_config(one.where)[1].get("about", {}).get("data", {}) for one in found if not one.is_baseline]
    return {facts["source_digest"] for facts in data if facts.get("source_digest")}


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
        return run_of(found.where)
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
            # A score on rows that were held out is not replaced by one from after they were learned.
            if not (result.wholly_trained and result.file(folder).exists()):
                result.save(folder)
        log.info(f"The results are kept in {folder}, for semcomp report.")
    except (OSError, UserError) as error:
        if asked:
            raise
        log.warning(f"The results could not be kept in {folder} ({error}); to keep them, give --out.")
