"""The `semcomp` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from semcomp import __version__
from semcomp.errors import UserError
from semcomp_jobs import display
from semcomp_jobs.console import show, working

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Address = Annotated[str | None, Option(help="A Ray cluster to use. By default a private local one is started.")]
Source = Annotated[Path | None, Option(help="The corpus's file or folder. By default $SEMCOMP_DATA, or a download.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated.")]
Encoding = Annotated[str | None, Option(help="Of a text file or table that is not UTF-8.")]
ModelPath = Annotated[Path, Argument(help="A model folder, or the run folder that holds one.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"semcomp {__version__}")
        raise typer.Exit


@app.callback()
def _semcomp(version: Annotated[bool, Option("--version", callback=_version, help="Print it.")] = False) -> None:
    """Train, compare and use sentence encoders that compose meaning from parts."""


def _with_encoding(settings: list[str] | None, encoding: str | None) -> list[str]:
    return [*(settings or []), *([f"corpus.encoding={encoding}"] if encoding else [])]


def _parts(defaults: dict[str, Any], settings: list[str]) -> dict[str, Any]:
    """`--set` for a command that takes only some of a recipe's parts."""
    from semcomp_jobs.recipes import merged, parse_setting

    for setting in settings:
        change = parse_setting(setting)
        if not change.keys() <= defaults.keys():
            raise UserError(f"--set {setting} has no effect here; start its key with {'. or '.join(defaults)}.")
        defaults = merged(defaults, change)
    return defaults


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the recipes, encoders, corpora and evaluations."""
    with working(as_json):
        from semcomp.registry import ENCODERS, PARSERS, TASKS
        from semcomp_jobs.recipes import describe, recipe_names
        from semcomp_platform.corpora import CORPORA

        kinds = {"encoders": ENCODERS, "corpora": CORPORA, "evaluations": CORPORA, "parsers": PARSERS, "tasks": TASKS}
        names = {kind: registry.names() for kind, registry in kinds.items()}
        lines = ["recipes:", *(f"  {name:<22}{describe(name)}" for name in recipe_names())]
    lines += [f"{kind}: {', '.join(names[kind])}" for kind in names]
    show(as_json, {"recipes": recipe_names(), **names}, lines)


@app.command()
def run(
    recipe: Annotated[str, Argument(help="A name from `semcomp list`, or a YAML file.")],
    out: Annotated[Path, Option(help="A new folder for the model, metrics, curves and checkpoints.")],
    source: Source = None,
    vectors: Annotated[str | None, Option(help="A GloVe or word2vec text file, glove to download, or none.")] = None,
    workers: Annotated[int, Option(min=1, help="They share each batch, and the cluster's CPUs.")] = 1,
    gpus_per_worker: Annotated[int, Option(min=0, max=1, help="1 trains on GPUs.")] = 0,
    settings: Settings = None,
    encoding: Encoding = None,
    resume: Annotated[bool, Option("--resume", help="Carry on from the last checkpoint in --out.")] = False,
    no_test: Annotated[bool, Option("--no-test", help="Score dev only, while choosing settings.")] = False,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Prepare a corpus, train a model on it, and score it."""
    with working(as_json):
        from semcomp_jobs.recipes import load_recipe
        from semcomp_platform.cluster import Cluster
        from semcomp_platform.run import run

        plan = load_recipe(recipe, _with_encoding(settings, encoding), source=source, vectors=vectors)
        with Cluster(address) as cluster:
            metrics = run(
                cluster, plan, out, workers=workers, gpus_per_worker=gpus_per_worker, resume=resume, test=not no_test
            )
    lines = [f"{split}: {display.scores(metrics[split])}" for split in ("dev", "test") if split in metrics]
    show(as_json, metrics, [*lines, f"The model is in {display.plain(out / 'model')}"])


@app.command()
def prepare(
    corpus: Annotated[str, Argument(help="A name from `semcomp list`; table for your own CSV, TSV, JSONL or Parquet.")],
    source: Source = None,
    out: Annotated[Path | None, Option(help="A folder for the shards. By default the cache, where run looks.")] = None,
    settings: Settings = None,
    encoding: Encoding = None,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Turn a corpus into Arrow shards."""
    with working(as_json):
        from semcomp_platform.cluster import Cluster
        from semcomp_platform.prepare import prepare

        parts = _parts({"corpus": corpus, "tokenizer": "treebank"}, _with_encoding(settings, encoding))
        with Cluster(address) as cluster:
            shards = prepare(cluster, parts["corpus"], source, out, parts["tokenizer"])
    result = shards.manifest | {"rows": shards.rows, "folder": str(shards.folder)}
    show(as_json, result, [f"The shards are in {display.plain(shards.folder)}"])


@app.command()
def evaluate(
    model: ModelPath,
    on: Annotated[str | None, Option(help="A name from `semcomp list`. By default the model's own corpus.")] = None,
    source: Source = None,
    split: Annotated[str | None, Option(help="train, dev, test or all. By default test; all of a new table.")] = None,
    raw_text: Annotated[bool, Option("--raw-text", help="Use the model's parser, not the corpus's trees.")] = False,
    settings: Settings = None,
    encoding: Encoding = None,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Score a model on a split of a corpus."""
    with working(as_json):
        from semcomp.folder import read_config
        from semcomp_platform.cluster import Cluster
        from semcomp_platform.evaluate import evaluate

        own = read_config(model)[1]["about"].get("data", {}).get("corpus")
        corpus = own if own and on in (None, own["name"]) else on
        if corpus is None:
            raise UserError(f"{model} does not name the corpus that it was trained on; give one with --on.")
        corpus = _parts({"corpus": corpus}, _with_encoding(settings, encoding))["corpus"]
        with Cluster(address) as cluster:
            metrics = evaluate(cluster, model, corpus, source, split=split, raw_text=raw_text)
    show(as_json, metrics, [display.scores(metrics)])


@app.command()
def embed(
    model: ModelPath,
    source: Annotated[Path, Argument(metavar="INPUT", help="Text lines, CSV, TSV, JSONL or Parquet.")],
    output: Annotated[Path, Argument(help="A folder for Parquet files: the input's columns, and `embedding`.")],
    column: Annotated[str | None, Option(help="The column of texts. By default `text`.")] = None,
    encoding: Encoding = None,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Give every text of a file its vector."""
    with working(as_json):
        from semcomp_platform.cluster import Cluster
        from semcomp_platform.embed import embed

        with Cluster(address) as cluster:
            result = embed(cluster, model, source, output, column=column, encoding=encoding or "utf-8")
    show(as_json, result, [f"{result['rows']:,} rows and their vectors are in {display.plain(output)}"])


@app.command()
def predict(
    model: ModelPath,
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each in its own quotes.")],
    as_json: Json = False,
) -> None:
    """Label texts; a tree model labels every phrase."""
    with working(as_json):
        from semcomp import load

        results = [{"text": text, **result} for text, result in zip(texts, load(model).predict(texts), strict=True)]
    show(as_json, {"predictions": results}, ["\n\n".join("\n".join(display.prediction(one)) for one in results)])


def main() -> None:
    app(prog_name="semcomp")
