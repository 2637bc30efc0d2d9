"""The Python API. Each function takes its command's options as keywords, and imports what it needs when it runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import semcomp
from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, Location, RemotePath, as_path
from semcomp.io.scratch import scratch_folder
from semcomp.serialization.unpackaged import is_class_name, name_of
from semcomp_platform.data.frames import Source, collected, in_kind_of, is_frame, located, pairs_as_columns
from semcomp_platform.recipes.loader import (
    RecipeLike,
    Settings,
    changes_of,
    import_named,
    parts_set,
    read_recipe,
    recipe_to_run,
)
from semcomp_platform.recipes.loader import load_recipe as load_recipe
from semcomp_platform.recipes.schema import Recipe as Recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster, ThisProcess
from semcomp_platform.runtime.mapping import Pool
from semcomp_platform.runtime.progress import showing_progress

if TYPE_CHECKING:
    from semcomp.model import Model
    from semcomp_platform.scoring.result import Result


@dataclass
class Run:
    """A finished run or sweep, with `metrics` as `--json` gives them. It may stand wherever its `folder` does."""

    folder: AnyPath
    metrics: dict[str, Any]

    @cached_property
    def model(self) -> Model:
        return semcomp.load(str(self.folder / "model"))

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        scores = "".join(f", {split}={self.metrics[split]}" for split in ("dev", "test") if split in self.metrics)
        return f"Run({str(self.folder)!r}{scores})"


class Scores(dict[str, Any]):
    """What `semcomp evaluate --json` gives. By set, `summaries` has its part of that, and `results` the whole."""

    results: dict[str, Result]
    summaries: dict[str, dict[str, Any]]
    skipped: dict[str, str]


def _require(kind: type, low: float, high: float, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
            number = "a whole number" if kind is Integral else "a number"
            raise UserError(f"{name} cannot be {value!r}; give {number} from {low:,} to {high:,}.")


_MOST_WORKERS = 100_000
_MOST_RANKS = 1000


def _pool(workers: int | None, gpus_per_worker: float) -> Pool:
    _require(Integral, 1, _MOST_WORKERS, workers=workers)
    _require(Real, 0, 1, gpus_per_worker=gpus_per_worker)
    return Pool(workers, gpus_per_worker)


@contextmanager
def _saved(model: Location | Model) -> Iterator[Location]:
    """Workers load a model from its folder, so one in memory gets a folder for as long as the block lasts."""
    if isinstance(model, str | os.PathLike | RemotePath):
        yield model
    elif "semcomp.model" in sys.modules and isinstance(model, sys.modules["semcomp.model"].Model):
        with scratch_folder() as scratch:
            model.save_in_run(scratch)
            yield scratch / "model"
    else:
        raise UserError(f"The model is {type(model).__name__}; give a name, a folder, a run or one that is loaded.")


def _repeated(recipe: RecipeLike, plan: Recipe) -> AnyPath | None:
    """The run whose `recipe.yaml` was given, if the corpus is still that run's."""
    if not isinstance(recipe, str | os.PathLike) or (file := as_path(recipe)).name != "recipe.yaml":
        return None
    stored = read_recipe(str(file)).get("corpus")
    return file.parent if isinstance(stored, dict) and plan.corpus == CORPORA.complete(stored) else None


@contextmanager
def _planned(
    kind: str, recipe: RecipeLike, settings: Settings | None, source: Source, out: Location, resume: bool, **values: Any
) -> Iterator[Recipe]:
    """The recipe of a `run` or a `sweep`, with the path of a frame's copy as its source."""
    from semcomp_platform.corpora.frame_copies import for_training

    begun, values["source"] = resume and (as_path(out) / f"{kind}.json").is_file(), None if is_frame(source) else source
    plan = recipe_to_run(recipe, settings, sweeps=kind == "sweep", begun=begun, **values)
    with for_training(source, plan.corpus, as_path(out)) as path:
        yield plan.model_copy(update={"source": str(path)}) if is_frame(source) else plan


def run(
    recipe: RecipeLike,
    out: Location,
    *,
    source: Source = None,
    vectors: Location | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    encoding: str | None = None,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    no_test: bool = False,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Run:
    """Prepare a corpus, train a model on it into the new folder `out`, and score it on dev and test.

    recipe:   a name from `semcomp list`, a YAML file, a recipe's values, or what `load_recipe` gave
    source:   a path or URI, a pandas or polars frame, an Arrow table, a Hugging Face dataset, a dict of columns, or a
              dict of those by split
    settings: by dotted key, as in `{"corpus.label": "intent", "encoder": MyEncoder}`
    ray:      use Ray even for one worker and a small corpus, which otherwise run in this process
    progress: show messages and bars; without it, only warnings
    """
    from semcomp_platform.train.run import run

    _require(Integral, 1, _MOST_WORKERS, workers=workers)
    _require(Integral, 0, 1, gpus_per_worker=gpus_per_worker)
    with (
        showing_progress(progress),
        _planned(
            "run", recipe, settings, source, out, resume, encoding=encoding, vectors=vectors, preset=preset
        ) as plan,
        Cluster(address, ray or workers > 1) as cluster,
    ):
        scale = {"workers": int(workers), "gpus_per_worker": int(gpus_per_worker)}
        like = _repeated(recipe, plan)
        return Run(as_path(out), run(cluster, plan, out, resume=resume, test=not no_test, like=like, **scale))


def sweep(
    recipe: RecipeLike,
    out: Location,
    *,
    source: Source = None,
    vectors: Location | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    encoding: str | None = None,
    trials: int = 12,
    seeds: int = 1,
    parallel: int | None = None,
    workers: int = 1,
    gpus_per_worker: int = 0,
    resume: bool = False,
    no_test: bool = False,
    address: str | None = None,
    progress: bool = True,
) -> Run:
    """Search the recipe's hyperparameters on dev with Ray Tune, and give the winner. `metrics` lists every trial.

    The arguments are as in `run`. `settings={"search.train.epochs": [2, 4]}` adds to the search space.
    """
    from semcomp_platform.sweeps.sweep import sweep

    _require(Integral, 1, 1000, trials=trials)
    _require(Integral, 1, 20, seeds=seeds)
    _require(Integral, 1, _MOST_WORKERS, workers=workers, parallel=parallel)
    _require(Integral, 0, 1, gpus_per_worker=gpus_per_worker)
    with (
        showing_progress(progress),
        _planned(
            "sweep", recipe, settings, source, out, resume, encoding=encoding, vectors=vectors, preset=preset
        ) as plan,
        Cluster(address) as cluster,
    ):
        counts = {"trials": trials, "seeds": seeds, "workers": workers, "gpus_per_worker": gpus_per_worker}
        options = {name: int(count) for name, count in counts.items()}
        metrics = sweep(cluster, plan, out, parallel=parallel, resume=resume, test=not no_test, **options)
        return Run(as_path(out), metrics)


def evaluate(
    model: Location | Model,
    on: str | type | Sequence[str | type] | None = None,
    *,
    source: Source = None,
    split: str | None = None,
    raw_text: bool = False,
    against: Location | Model | None = None,
    out: Location | None = None,
    settings: Settings | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Scores:
    """Score a model, a run or a baseline on sets, suites or corpora; by default on the test split of its own corpus.

    An index is scored on the queries of `source`. For one set the result has its metrics and confidence intervals.
    For several, or several languages, it has those by name under `evaluations`, beside `skipped`. `against` scores
    another model, and tests each difference.
    """
    from semcomp.serialization.reference import find_model
    from semcomp_platform.corpora.frame_copies import for_scoring
    from semcomp_platform.evaluations import SUITES
    from semcomp_platform.scoring.assess import assess, model_and_index

    names, pool = _set_names(on), _pool(workers, gpus_per_worker)
    if not isinstance(corpus_settings := parts_set({"corpus": {}}, changes_of(settings, encoding))["corpus"], dict):
        raise UserError("--set changes a setting, as in corpus.text=body; name the corpus with --on.")
    options: dict[str, Any] = {"settings": corpus_settings, "split": split, "raw_text": raw_text, "pool": pool}
    with (
        showing_progress(progress),
        _saved(model) as folder,
        _saved(against or "") as rival,
        for_scoring(source, names, corpus_settings, folder, rival) as path,
        Cluster(address, ray) as cluster,
    ):
        if rival:
            find_model(model_and_index(rival)[0])
        done = assess(cluster, folder, names, path, out=out, rival=rival, **options)
        rivals = assess(cluster, rival, names, path, rival=folder, like=done, **options).results if rival else {}
    summaries = {name: result.summary(rivals.values()) for name, result in done.results.items()}
    if rival and not any("against" in summary for summary in summaries.values()):
        raise UserError("The two models were not scored on the same rows; name a set that suits both with --on.")
    alone = len(names) <= 1 and len(summaries) + len(done.skipped) == 1 and not set(names) & set(SUITES)
    scores = Scores(next(iter(summaries.values())) if alone else {"evaluations": summaries, "skipped": done.skipped})
    scores.results, scores.summaries, scores.skipped = done.results, summaries, done.skipped
    return scores


def _set_names(on: str | type | Sequence[str | type] | None) -> list[str]:
    names = []
    for given in [on] if isinstance(on, str | type) else on or ():
        for name in [name_of(given)] if isinstance(given, type) else map(str.strip, given.split(",")):
            import_named(name)
            names.append(name if is_class_name(name) else name.lower())
    return names


def embed(
    model: Location | Model,
    source: Source,
    output: Location,
    *,
    column: str | None = None,
    title: str | None = None,
    passages: bool = False,
    language: str | Sequence[str] | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Write the rows of a file, a frame or a list of texts into the Parquet folder `output`, each with its `embedding`.

    The parts that `output` already has are kept. It gives the counts of `rows`, and of those `blank`, `bad` or `cut`.

    title:    a column that is read before each text
    passages: cover long texts whole, with a row for each passage. A column named `title` is then used by default
    language: the texts', for keyword search, as `de` or `de,fr`. By default it is found from them
    """
    from semcomp_platform.batch.embed import embed

    pool = _pool(workers, gpus_per_worker)
    with (
        showing_progress(progress),
        located(source, column or "text", splits=False) as path,
        _saved(model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a file, a frame or a list of texts.")
        options: dict[str, Any] = {"column": column, "title": title, "passages": passages, "language": language}
        return embed(cluster, folder, path, output, encoding=encoding or "utf-8", pool=pool, **options)


def predict(
    model: Location | Model,
    source: Source,
    output: Location | None = None,
    *,
    column: str | Sequence[str] | None = None,
    top: int | None = None,
    threshold: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Any:
    """The rows of a file, a frame or a list of texts or pairs, each with its `predicted_label` and `confidence`.

    A pandas or polars frame gives a new one, and any other source an Arrow table. With an `output`, it gives the
    counts of `rows`, and of those `blank`, `bad`, `cut` or `declined`; a job that was stopped goes on from its parts.

    output:    a new `.csv`, `.tsv` or `.parquet` file, or with no suffix a folder of Parquet parts
    column:    the column of texts, or the two of a pair
    top:       also give so many of the likeliest labels, with their probabilities
    threshold: the probability that a label must reach; under it, the label is null
    """
    from semcomp_platform.batch.prediction_job import PredictionJob

    pool, columns = _pool(workers, gpus_per_worker), [column] if isinstance(column, str) else list(column or ())
    _require(Integral, 1, _MOST_RANKS, top=top)
    if not all(isinstance(name, str) for name in columns):
        raise UserError(f"column cannot be {column!r}; give a column's name, or a list of two.")
    source = collected(pairs_as_columns(source, columns))
    with (
        showing_progress(progress),
        scratch_folder() as scratch,
        located(source, next(iter(columns), "text"), splits=False, folder=scratch) as path,
        _saved(model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a file, a frame or a list of texts.")
        job = PredictionJob(cluster, pool, folder, path, columns, top, threshold, encoding or "utf-8")
        if output is not None:
            return job.write(output)
        return in_kind_of(source, job.table(scratch / "parts"), job.added.schema.names)


def _run_here(recipe: str, source: AnyPath, out: AnyPath, settings: Settings) -> None:
    from semcomp_platform.train.run import run

    with ThisProcess() as cluster:
        run(cluster, recipe_to_run(recipe, settings, sweeps=False, begun=False, source=source), out, test=False)


def index(
    source: Source,
    out: Location,
    *,
    model: Location | Model | None = None,
    column: str | None = None,
    title: str | None = None,
    id: str | None = None,
    language: str | Sequence[str] | None = None,
    encoding: str | None = None,
    relearn: bool = False,
    replace: bool = False,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Build the index `out` of a folder of documents, a table or a frame; or bring it up to date with that source.

    It gives the counts of documents `added`, `changed`, `removed` and `unchanged`, and lists those `skipped`. The
    index remembers `model`, `column`, `title`, `id`, `language` and `encoding`.

    model:    to embed with, in place of one that is adapted to the documents
    column:   a table's column of texts, beside `title` and `id`, which are used if it has them; "" is none
    language: the texts', for keyword search, as `de` or `de,fr`. By default it is found from them
    relearn:  adapt a model now, and embed everything with it
    replace:  follow a source that is empty, or is another one and lacks most of the index's documents
    """
    from semcomp_platform.batch.indexing.job import Request, index

    pool = _pool(workers, gpus_per_worker)
    named = {"column": column, "title": title, "id": id, "language": language, "encoding": encoding}
    options = {name: value for name, value in named.items() if value is not None}
    with (
        showing_progress(progress),
        located(source, column or "text", splits=False) as path,
        _saved("" if model is None else model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a folder, a table or a frame.")
        request = Request(path, is_frame(source), options, folder or None, relearn, replace)
        return index(cluster, pool, request, out, _run_here)


def search(
    vectors: Location,
    query: str | Sequence[str],
    *,
    top: int = 10,
    where: Mapping[str, Any] | None = None,
    bm25: bool | None = None,
    rerank: Location | Model | None = None,
    model: Location | Model | None = None,
    column: str | None = None,
    language: str | Sequence[str] | None = None,
) -> Any:
    """The `top` passages of an index, or rows of what `embed` wrote, the best first; or a list for each query.

    Each has its `row` from 1, `score`, `cosine`, `columns` and any `passage`; in an index also its `relevance`,
    `heading` and `page`. For many searches, keep a `semcomp.search.Index`, which loads the model once.

    where:  keeps to some of an index's rows, as `{"path": "faq.md", "year": {"gte": 2020}}`
    bm25:   fuse the cosine with keyword search. By default an index does, and a folder of embeddings does not
    rerank: a model of pairs or a cross-encoder, which reads the first hits again
    model, column, language: for a folder of embeddings, in place of those that it remembers
    """
    from semcomp.search import Index

    return Index(vectors, model, column, language=language).search(query, top, bm25, where=where, rerank=rerank)


def report(folders: Location | Sequence[Location], out: Location) -> dict[str, Any]:
    """Compare runs, sweeps and what `evaluate` kept, in `FILE.html`, `.md` or `.csv`. Gives `files` and `figures`."""
    from semcomp_platform.reports.report import report

    return report([folders] if isinstance(folders, str | os.PathLike | RemotePath) else list(folders), out)


def datasets(
    names: str | Sequence[str] = (), *, fetch: bool = False, out: Location | None = None, progress: bool = True
) -> dict[str, Any]:
    """What `semcomp data --json` gives: each one's facts by name under `datasets`, beside `skipped` and `mirror`.

    names: of data sets, or of the corpora, evaluations and suites that read them. By default every data set
    fetch: download those that are not at hand. One that cannot be had is skipped, unless it was asked for by name
    out:   fetch, and copy them into this folder, which can then be `$SEMCOMP_DATA` or be served as a mirror
    """
    from semcomp_platform.evaluations.inventory import inventory

    with showing_progress(progress):
        return inventory([names] if isinstance(names, str) else names, fetch, out)
