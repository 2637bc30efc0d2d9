"""What a user gets from the fixtures. Their own release recorded these, and the tests take them again."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import typer.main

from support.command import app


def of_model(model, texts, inputs, abilities):
    """`inputs` are what `predict` takes: the texts, marked texts or pairs."""
    found = {"labels": list(model.labels), "tokens": [list(model.tokenizer(text)[0]) for text in texts]}
    if "vectors" in abilities:
        found["encode"] = model.encode(texts)
    if {"labels", "pairs", "parses"} & set(abilities):
        found["predict"] = model.predict(inputs)
    if "phrases" in abilities:
        found["phrases"] = model.phrases(texts[:1])
    if "states" in abilities:
        found["states"] = model.states(texts[:1])
    if "text" in abilities:
        found["generate"] = model.generate(texts[:2], how="beam", longest=8)
    return json.loads(json.dumps(found, default=np.ndarray.tolist))


def of_run(folder):
    curve = [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]
    metrics = json.loads((folder / "metrics.json").read_text())
    return {
        "losses": [{"step": point["step"], "loss": point["train"]["loss"]} for point in curve if "train" in point],
        "training": {key: metrics["training"][key] for key in ("steps", "best_step", "epochs")},
        "scores": {split: metrics[split] for split in ("dev", "test") if split in metrics},
    }


def of_embeddings(folder):
    parts = sorted(folder.iterdir())
    rows = [row for part in parts for row in pq.read_table(part).to_pylist()]
    embedded = [{"row": number, **row} for number, row in enumerate(rows, 1) if row["embedding"]]
    return {"parts": [part.name for part in parts], "rows": len(rows), "embedded": embedded}


def of_table(path):
    """The rows that are not blank, of a folder of parts or of a CSV file."""
    if path.is_file():
        rows = of_report(path)
    else:
        rows = [row for part in sorted(path.iterdir()) for row in pq.read_table(part).to_pylist()]
    return [{"row": n, **row, "text": (row["text"] or "")[:20]} for n, row in enumerate(rows, 1) if row["title"]]


def of_search(folder, model, query):
    from semcomp.search import Index

    hits = Index(folder, model).search(query, top=2, bm25=True)
    return [hit | {"columns": {"id": hit["columns"]["id"]}} for hit in hits]


def of_report(table):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    with table.open(newline="", encoding="utf-8-sig") as stream:
        return [{name: value(cell) for name, cell in row.items()} for row in csv.DictReader(stream)]


def of_commands(command=None, name="semcomp"):
    """Each command's arguments in order, the kind of each of its flags, and which of both must be given."""
    command = command or typer.main.get_command(app)
    options = [one for one in command.params if one.param_type_name == "option"]
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    found = {
        name: {
            "arguments": ["many" if one.nargs == -1 else "one" for one in arguments],
            "flags": {
                flag: "switch" if one.is_flag else "many" if one.multiple else "one"
                for one in options
                for flag in [*one.opts, *one.secondary_opts]
            },
            "required_arguments": sum(one.required for one in arguments),
            "required_flags": [one.opts[0] for one in options if one.required],
        }
    }
    for word, below in getattr(command, "commands", {}).items():
        found |= of_commands(below, f"{name} {word}")
    return found


def readable(value, indent=""):
    """JSON with seven digits to a number, and whatever is short or flat on one line."""
    flat = json.dumps(json.loads(json.dumps(value), parse_float=lambda x: float(f"{float(x):.7g}")), ensure_ascii=False)
    inner = indent + " "
    if len(flat) > 200 and isinstance(value, dict):
        lines = (f"{inner}{json.dumps(key)}: {readable(one, inner)}" for key, one in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if len(flat) > 200 and isinstance(value, list) and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + readable(one, inner) for one in value) + f"\n{indent}]"
    return flat
