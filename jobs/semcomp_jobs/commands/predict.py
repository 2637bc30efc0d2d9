"""`semcomp predict`."""

import json
import logging
from functools import partial
from itertools import islice
from typing import Annotated, Any

from typer import Argument, Option

import semcomp_platform as platform
from semcomp import UserError
from semcomp_jobs.commands.options import Actors, Address, Encoding, GpuShare, Json, ModelPath, Ray
from semcomp_jobs.console import seldom_collecting, show, working
from semcomp_jobs.display import results as display
from semcomp_jobs.display.explanations import fits

MOST_PRINTED = 10_000
_RESUME = "give the same command again to go on from the parts that are finished"

log = logging.getLogger(__name__)


def _opened(name: str) -> Any:
    from semcomp.serialization.reference import find_model

    return find_model(name).open()


def _items(model: Any, texts: list[str]) -> list[Any]:
    if (columns := getattr(model, "columns", None)) and model.reads_columns:
        from semcomp.text.columns import listed

        raise UserError(f"This model reads the columns {listed(columns.names)}; give a table of them as --source.")
    if "pairs" not in model.abilities:
        return texts
    if len(texts) % 2:
        raise UserError("This model takes pairs, and the last text has no partner; give them two by two.")
    return list(zip(texts[::2], texts[1::2], strict=True))


def _given(model: Any, texts: list[str], threshold: float | None) -> list[dict[str, Any]]:
    items = _items(model, texts)
    named = ({"text": one} if isinstance(one, str) else {"text": one[0], "second_text": one[1]} for one in items)
    return [fields | result for fields, result in zip(named, model.predict(items, threshold), strict=True)]


def _explained(model: Any, result: dict[str, Any]) -> dict[str, Any]:
    from semcomp.explanations.explain import explained

    if "error" in result:
        return result
    item = (result["text"], result["second_text"]) if "second_text" in result else result["text"]
    return explained(model, result.get("cells", item), result)


def _lines(model: Any, results: list[dict[str, Any]], tree: bool, explains_long: bool) -> list[str]:
    """A text that is too long for a screen is explained in place of its tree."""
    from semcomp.explanations.explain import UNSUPERVISED

    blocks, has_trees = [], False
    for result in results:
        lines, is_explained = list(display.prediction(result)), "explanation" in result
        if tree:
            lines += display.brief(result) if is_explained and "tags" not in result else []
        elif is_explained or not fits(lines):
            lines = display.brief(_explained(model, result) if explains_long and not is_explained else result)
        has_trees |= "phrases" in result and UNSUPERVISED not in lines
        blocks.append("\n".join(lines))
    if has_trees and not model.supervised_on_phrases:
        log.info(UNSUPERVISED)
    return ["\n\n".join(blocks)]


def _write(results: Any, out: str) -> int:
    from semcomp.io.atomic import atomic_write
    from semcomp.io.paths import as_path

    if (target := as_path(out)).exists():
        raise UserError(f"{out} exists; give --out a new file.")
    with atomic_write(target) as draft, draft.open("w", encoding="utf-8") as stream:
        return sum(bool(stream.write(json.dumps(result) + "\n")) for result in results)


def _delivered(results: Any, out: str | None) -> dict[str, Any]:
    if out:
        return {"rows": _write(results, out)}
    if len(first := list(islice(results, MOST_PRINTED + 1))) > MOST_PRINTED:
        raise UserError(f"There are over {MOST_PRINTED:,} results to print; give --out a file for them.")
    return {"predictions": first}


def predict(
    model: ModelPath,
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="Each in its own quotes; a pair is two.")
    ] = None,
    source: Annotated[str | None, Option(help="A table of texts or pairs, a folder, a glob or hf:NAME.")] = None,
    column: Annotated[list[str] | None, Option(help="Once for each; by default those it learned from.")] = None,
    out: Annotated[
        str | None,
        Option(help="A new .csv, .tsv or .parquet table, a folder for Parquet parts, or FILE.jsonl for whole results."),
    ] = None,
    top: Annotated[int | None, Option(min=1, help="In a table, also give so many of the likeliest labels.")] = None,
    threshold: Annotated[float | None, Option(help="Give no label whose probability is under this.")] = None,
    workers: Actors = None,
    gpus_per_worker: GpuShare = 0,
    encoding: Encoding = None,
    address: Address = None,
    ray: Ray = False,
    as_json: Json = False,
    explain: Annotated[bool, Option("--explain", help="Give the phrases that decided each label.")] = False,
    tree: Annotated[bool, Option("--tree", help="Print the whole tree, however long the text.")] = False,
) -> None:
    """Label texts, or pairs of them. A short text is shown with its tree, and a long one with what decided it."""
    of_tables: dict[str, Any] = {"top": top, "workers": workers, "gpus_per_worker": gpus_per_worker}
    of_tables |= {"address": address, "ray": ray}
    with working(as_json):
        from semcomp.io.paths import as_path

        if bool(texts) == bool(source) or (texts and (column or encoding)):
            raise UserError(
                "Give either the texts themselves, or a table as --source with its --column and --encoding."
            )
        as_table = bool(out and not as_path(out).name.lower().endswith(".jsonl"))
        if not as_table and (given := [name.replace("_", "-") for name, value in of_tables.items() if value]):
            raise UserError(f"--{given[0]} is for a table; give --out a .csv, .tsv or .parquet file, or leave it out.")
        if as_table and explain:
            raise UserError("A table has no column for an explanation; give --out a .jsonl file, or leave it out.")
    result: dict[str, Any]
    with working(as_json, _RESUME if as_table else None), seldom_collecting():
        if as_table:
            rows = source or _items(_opened(model), texts or [])
            options = {"column": column, "threshold": threshold, "encoding": encoding, **of_tables}
            result = platform.predict(model, rows, out, **options)
        else:
            from semcomp.model import Model

            explains = isinstance(loaded := _opened(model), Model)
            if not explains:
                loaded.require("pairs" if "pairs" in loaded.abilities else "labels")
            if explain and not explains:
                raise UserError("A cross-encoder's verdicts cannot be explained; leave --explain out.")
            if source:
                from semcomp_platform.batch.prediction.rows import predict_table
                from semcomp_platform.data.sources.directory import existing_tables

                file = existing_tables(source, "--source")
                results = predict_table(loaded, file, column or (), encoding or "utf-8", threshold)
            else:
                results = iter(_given(loaded, texts or [], threshold))
            result = _delivered(map(partial(_explained, loaded), results) if explain else results, out)
            lines = [] if out or as_json else _lines(loaded, result["predictions"], tree, explains and not source)
    if out:
        show(as_json, result | {"file": out}, [f"{result['rows']:,} results are in {display.plain(out)}"])
    else:
        show(as_json, result, lines)
