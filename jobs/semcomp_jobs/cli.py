"""The `semcomp` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

from typing import Annotated

import typer
from typer import Argument, Option

import semcomp_platform as platform
from semcomp import __version__
from semcomp_jobs.commands import data, dedupe, evaluate, export, index, interpret, job, predict, search, serve, text
from semcomp_jobs.commands.options import (
    Actors,
    Address,
    Encoding,
    Gpus,
    GpuShare,
    Json,
    ModelPath,
    NoTest,
    Preset,
    Ray,
    RecipeName,
    Resume,
    Settings,
    Source,
    Vectors,
)
from semcomp_jobs.console import api_keywords, seldom_collecting, show, working
from semcomp_jobs.display import results as display

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _version(asked: bool) -> None:
    if asked:
        print(f"semcomp {__version__}")
        raise typer.Exit


@app.callback()
def _semcomp(
    version: Annotated[bool, Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Train, compare and serve sentence encoders that compose meaning from parts."""


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the recipes, encoders, corpora and evaluations."""
    with working(as_json):
        from semcomp.registry import ENCODERS, PARSERS, TASKS
        from semcomp_platform.evaluations import SUITES
        from semcomp_platform.recipes.loader import describe
        from semcomp_platform.recipes.names import recipe_names
        from semcomp_platform.registry import CORPORA, EVALUATIONS

        kinds = {"encoders": ENCODERS, "parsers": PARSERS, "tasks": TASKS, "corpora": CORPORA}
        names = {kind: registry.names() for kind, registry in kinds.items()}
        names |= {"evaluations": sorted({*EVALUATIONS.names(), *CORPORA.names()}), "suites": list(SUITES)}
        lines = ["recipes:", *(f"  {name:<32}{describe(name)}" for name in recipe_names())]
    lines += [f"{kind}: {', '.join(names[kind])}" for kind in names]
    show(as_json, {"recipes": recipe_names(), **names}, lines)


app.command()(data.data)


@app.command()
def run(
    context: typer.Context,
    recipe: RecipeName,
    out: Annotated[str, Option(help="A new folder for the model, metrics, curves and checkpoints.")],
    source: Source = None,
    vectors: Vectors = None,
    preset: Preset = None,
    workers: Annotated[int, Option(min=1, help="Training processes, which share each batch.")] = 1,
    gpus_per_worker: Gpus = 0,
    settings: Settings = None,
    encoding: Encoding = None,
    resume: Resume = False,
    no_test: NoTest = False,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Prepare a corpus, train a model on it, and score it."""
    with working(as_json, "give the same command with --resume to go on from the last checkpoint"):
        metrics = platform.run(**api_keywords(context)).metrics
    show(as_json, metrics, display.outcome(metrics))


@app.command()
def sweep(
    context: typer.Context,
    recipe: RecipeName,
    out: Annotated[str, Option(help="A new folder for the trials, and the winner's model, recipe and metrics.")],
    trials: Annotated[int, Option(min=1, max=1000, help="How many points of the search space to try.")] = 12,
    seeds: Annotated[int, Option(min=1, max=20, help="Seeds to average for a trial that is not stopped early.")] = 1,
    parallel: Annotated[int | None, Option(min=1, help="Trials at a time. By default as many as fit.")] = None,
    workers: Annotated[int, Option(min=1, help="Training processes for each trial.")] = 1,
    gpus_per_worker: Gpus = 0,
    source: Source = None,
    vectors: Vectors = None,
    preset: Preset = None,
    settings: Settings = None,
    encoding: Encoding = None,
    resume: Resume = False,
    no_test: NoTest = False,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Search a recipe's settings on dev, and keep the winner."""
    with working(as_json, "give the same command with --resume to go on with the trials that are left"):
        metrics = platform.sweep(**api_keywords(context)).metrics
    winner = ", ".join(f"{key}={value}" for key, value in metrics["winner"]["settings"].items())
    heading = display.plain(f"Trial {metrics['winner']['number']} won: {winner}")
    show(as_json, metrics, [heading, *display.outcome(metrics)])


@app.command()
def prepare(
    corpus: Annotated[
        str, Argument(help="A name from `semcomp list`; table for your own CSV, JSON, Excel or Parquet.")
    ],
    source: Source = None,
    out: Annotated[str | None, Option(help="A folder for the shards. By default the cache, where run looks.")] = None,
    settings: Settings = None,
    encoding: Encoding = None,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Turn a corpus into Arrow shards."""
    with working(as_json):
        from semcomp_platform.corpora.prepare import prepare
        from semcomp_platform.recipes.loader import changes_of, import_named, parts_set
        from semcomp_platform.registry import CORPORA
        from semcomp_platform.runtime.cluster import Cluster

        import_named(corpus)
        usual = {"corpus": corpus, "tokenizer": CORPORA.find(corpus).tokenizer}
        parts = parts_set(usual, changes_of(settings, encoding))
        with Cluster(address, ray) as cluster:
            shards = prepare(cluster, parts["corpus"], source, out, parts["tokenizer"])
    result = shards.manifest | {"rows": shards.rows, "folder": str(shards.folder)}
    show(as_json, result, [f"The shards are in {display.plain(shards.folder)}"])


app.command()(evaluate.evaluate)
app.command()(evaluate.report)


@app.command()
def embed(
    context: typer.Context,
    model: ModelPath,
    source: Annotated[str, Argument(metavar="INPUT", help="Text lines, a table, a folder, a glob or hf:NAME.")],
    output: Annotated[str, Argument(help="A folder for Parquet files: the input's columns, and `embedding`.")],
    column: Annotated[str | None, Option(help="The column of texts. By default the model's own.")] = None,
    title: Annotated[str | None, Option(help="A column to read before each text. By default the model's.")] = None,
    passages: Annotated[bool, Option("--passages", help="Cover long texts whole, with a row a passage.")] = False,
    language: Annotated[str | None, Option(help="For keyword search, as de or de,fr. By default it is found.")] = None,
    dtype: Annotated[str, Option(help="The stored vectors' type: float32, float16 or int8.")] = "float32",
    workers: Actors = None,
    gpus_per_worker: GpuShare = 0,
    encoding: Encoding = None,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
) -> None:
    """Give every text of a file its vector."""
    with working(as_json, "give the same command again to go on from the parts that are finished"), seldom_collecting():
        result = platform.embed(**api_keywords(context))
    held = f"the vectors of their {result['passages']:,} passages" if passages else "their vectors"
    show(as_json, result, [f"{result['rows']:,} rows and {held} are in {display.plain(output)}"])


app.command()(index.index)
app.command()(search.search)
app.command()(predict.predict)
app.command()(dedupe.dedupe)
app.command()(text.generate)
app.command()(text.interpolate)
app.command()(text.neighbours)
app.command()(text.expand)
app.command()(interpret.interpret)
app.command()(export.export)


@app.command()
def lexicon(
    source: Annotated[str, Argument(help="A lexicon's model or run, NRC's file or folder, or a Parquet file.")],
    out: Annotated[str, Argument(help="FILE.txt for NRC's format, FILE.parquet, or a folder for a model.")],
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Write a sentiment lexicon in another form."""
    with working(as_json):
        from semcomp_platform.corpora.lexicons import convert

        terms = convert(source, out, encoding or "utf-8")
    show(as_json, {"terms": terms, "out": out}, [f"{terms:,} terms are in {display.plain(out)}"])


app.command()(serve.serve)
app.command()(serve.stop)
app.command()(job.submit)
app.add_typer(job.app, name="job")


def main() -> None:
    app(prog_name="semcomp")
