"""`semcomp evaluate` and `semcomp report`."""

from typing import Annotated, Any

from typer import Argument, Option

from semcomp.errors import UserError
from semcomp_jobs import display
from semcomp_jobs.console import show, working
from semcomp_jobs.options import (
    Actors,
    Address,
    Encoding,
    GpuShare,
    Json,
    ModelPath,
    Settings,
    Source,
    parts_set,
    with_encoding,
)


def evaluate(
    model: ModelPath,
    on: Annotated[
        list[str] | None, Option(help="Sets, suites or corpora from `semcomp list`. By default the model's own corpus.")
    ] = None,
    source: Source = None,
    split: Annotated[str | None, Option(help="train, dev, test or all. By default test; all of a new table.")] = None,
    raw_text: Annotated[bool, Option("--raw-text", help="Use the model's parser, not the corpus's trees.")] = False,
    against: Annotated[str | None, Option(metavar="MODEL", help="Score this too, and test each difference.")] = None,
    out: Annotated[str | None, Option(help="A folder to keep the results in. By default the model's run.")] = None,
    workers: Actors = None,
    gpus_per_worker: GpuShare = 0,
    settings: Settings = None,
    encoding: Encoding = None,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Score a model, or its vectors, on a set or a suite."""
    names = [name.strip().lower() for given in on or [] for name in given.split(",")]
    with working(as_json):
        from semcomp.embedder import find_model
        from semcomp_platform.cluster import Cluster
        from semcomp_platform.evaluations import SUITES
        from semcomp_platform.parts import Pool
        from semcomp_platform.scoring.assess import assess

        if not isinstance(own := parts_set({"corpus": {}}, with_encoding(settings, encoding))["corpus"], dict):
            raise UserError("--set changes a setting, as in corpus.text=body; name the corpus with --on.")
        options: dict[str, Any] = {"settings": own, "split": split, "raw_text": raw_text}
        options["pool"] = Pool(workers, gpus_per_worker)
        if against:
            find_model(against)
        with Cluster(address) as cluster:
            done = assess(cluster, model, names, source, out=out, **options)
            rivals = assess(cluster, against, names, source, **options).results if against else {}
        results = {name: result.summary(rivals.get(name)) for name, result in done.results.items()}
        if against and not any("against" in result for result in results.values()):
            raise UserError("The two models were not scored on the same rows; name a set that suits both with --on.")
    lines = [line for name, one in done.results.items() for line in display.figures(one, results[name])]
    lines += [display.plain(f"{name} was skipped: {reason}") for name, reason in done.skipped.items()]
    alone = len(names) <= 1 and not set(names) & set(SUITES)
    show(as_json, next(iter(results.values())) if alone else {"evaluations": results, "skipped": done.skipped}, lines)


def report(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, sweeps, or what evaluate --out wrote.")],
    out: Annotated[str, Option(help="FILE.html, beside which go FILE.md and FILE.csv; or just one of those two.")],
    as_json: Json = False,
) -> None:
    """Compare models on one page. The others are tested against the first."""
    with working(as_json):
        from semcomp_platform.reports.report import report

        result = report(folders, out)
    show(as_json, result, [display.plain(f"Wrote {', '.join(result['files'])}")])
