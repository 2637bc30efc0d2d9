"""`semcomp evaluate` and `semcomp report`."""

from typing import Annotated

from typer import Argument, Context, Option

import semcomp_platform as platform
from semcomp_jobs.commands.options import Actors, Address, Encoding, GpuShare, Json, ModelPath, Ray, Settings, Source
from semcomp_jobs.completion import shipped_models
from semcomp_jobs.console import api_keywords, show, working
from semcomp_jobs.display import results as display


def evaluate(
    context: Context,
    model: ModelPath,
    on: Annotated[
        list[str] | None, Option(help="Sets, suites or corpora from `semcomp list`. By default the model's own corpus.")
    ] = None,
    source: Source = None,
    split: Annotated[str | None, Option(help="train, dev, test or all. By default test; all of a new table.")] = None,
    raw_text: Annotated[bool, Option("--raw-text", help="Use the model's parser, not the corpus's trees.")] = False,
    against: Annotated[
        str | None,
        Option(metavar="MODEL", help="Score this too, and test each difference.", autocompletion=shipped_models),
    ] = None,
    out: Annotated[str | None, Option(help="A folder to keep the results in. By default the model's run.")] = None,
    errors: Annotated[
        bool, Option("--errors", help="Print each label's precision and recall, confusions and the worst rows.")
    ] = False,
    workers: Actors = None,
    gpus_per_worker: GpuShare = 0,
    settings: Settings = None,
    encoding: Encoding = None,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Score a model, or its vectors, on a set or a suite."""
    with working(as_json):
        scores = platform.evaluate(**api_keywords(context, "errors"))
    lines: list[str] = []
    for name, result in scores.results.items():
        lines += display.figures(result, scores.summaries[name])
        lines += display.errors(result.details.get("errors", {}) if errors else {}, most=None)
    lines += [display.plain(f"{name} was skipped: {reason}") for name, reason in scores.skipped.items()]
    show(as_json, scores, lines)


def report(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, sweeps, or what evaluate --out wrote.")],
    out: Annotated[str, Option(help="FILE.html, beside which go FILE.md and FILE.csv; or just one of those two.")],
    as_json: Json = False,
) -> None:
    """Compare models on one page. The others are tested against the first."""
    with working(as_json):
        result = platform.report(folders, out)
    show(as_json, result, [display.plain(f"Wrote {', '.join(result['files'])}")])
