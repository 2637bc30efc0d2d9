"""`evaluate` and `report`, and the `datasets` that they read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from semcomp.errors import UserError
from semcomp.io.paths import Location, RemotePath
from semcomp.serialization.unpackaged import is_class_name, name_of
from semcomp_platform.api.arguments import checked_pool, saved
from semcomp_platform.data.frames import Source
from semcomp_platform.recipes.loader import (
    Settings,
    changes_of,
    import_named,
    parts_set,
)
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.progress import showing_progress

if TYPE_CHECKING:
    from semcomp.model import Model
    from semcomp_platform.scoring.result import Result


class Scores(dict[str, Any]):
    """What `semcomp evaluate --json` gives. By set, `summaries` has its part of that, and `results` the whole."""

    results: dict[str, Result]
    summaries: dict[str, dict[str, Any]]
    skipped: dict[str, str]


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

    names, pool = _set_names(on), checked_pool(workers, gpus_per_worker)
    if not isinstance(corpus_settings := parts_set({"corpus": {}}, changes_of(settings, encoding))["corpus"], dict):
        raise UserError("--set changes a setting, as in corpus.text=body; name the corpus with --on.")
    options: dict[str, Any] = {"settings": corpus_settings, "split": split, "raw_text": raw_text, "pool": pool}
    with (
        showing_progress(progress),
        saved(model) as folder,
        saved(against or "") as rival,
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
