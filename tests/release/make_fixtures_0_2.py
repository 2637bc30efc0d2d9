"""The record of how `fixtures-0.2.tar.xz` and `expected/0.2.json` were made. It runs against 058eeab alone.

    cp -r tests/release CHECKOUT/tests/ && cd CHECKOUT
    PYTHONPATH=encoders:platform:serving:jobs:tests python -m release.make_fixtures_0_2

The fixtures stand for files that users have, so never make them again with a later commit.
"""

import csv
import io
import json
import os
import shutil
import tarfile
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import semcomp
from release import outputs
from release.stored import ARCHIVE_0_2, HERE, ROOT, unpack
from semcomp_platform.sweeps.ledger import Ledger
from support import samples, search
from support.command import Command
from support.transformer import save_transformer

cli = Command()

TOPICS = {"animals": ["dog", "cat", "horse", "goat"], "food": ["bread", "soup", "rice", "pie"], "travel": ["bus"]}
FRAMES = ["tell me about the {}", "is there any {}", "{} please", "we saw a {} today", "where was that {}?"]
FOREIGN = {
    "russian": ("Самовар", "Самовар чистят содой. Самовар греет воду."),
    "greek": ("Λύρα", "Η λύρα έχει επτά χορδές. Η λύρα είναι παλιά."),
    "hindi": ("सितार", "सितार के तार बदलें। सितार बजाएँ।"),
    "chinese": ("茶壶", "茶壶要用热水洗。茶壶很旧。"),
}
TEXTS = ["We saw a dog and some soup.", "The bus isn't good!!! 😀", "Самовар и λύρα", "सितार 茶壶 zorvak"]
QUERIES = ["repair a violin", "самовар", "λύρα", "茶壶"]

BINDING = ["start_from=null", "vectors=none", "tokenizer=basic", "words={name: wordpiece, size: 16}"]
BINDING += ["encoder={name: role-binding, size: 8, bound: 8, keys: 4}"]
STEPS = ["train.epochs=4", "train.batch_size=16", "train.evaluate_every=null", "train.patience=null"]
TABLE = ["table/bilstm", "--source=inputs/table.csv", "vectors=none", "words.size=8", "encoder.size=6", *STEPS]
MODELS = {
    "class": ["table/classify", "--source=inputs/class.csv", *BINDING, "task.fine_tune=true", "task.threshold=0.4"],
    "labels": ["table/classify", "--source=inputs/labels.csv", *BINDING, "task.fine_tune=false"],
    "number": ["table/classify", "--source=inputs/number.csv", *BINDING, "task.ngrams=false"],
    "transformer": ["table/classify", "--source=inputs/class.csv", "start_from=bert"],
    "adapted": [
        "search/adapt",
        "--source=inputs/documents.csv",
        "start_from=models/labels",
        "words.size=24",
        "train.max_steps=10",
    ],
    "contextual": [*TABLE[:3], "teacher=bert", "words={name: contextual}", "encoder.size=6", *STEPS],
}
FINE_TUNE = ["table/average", "--source=inputs/class.csv", "start_from=models/labels", *STEPS]
HALF_WRITTEN = {
    "passages": ["embed", "models/adapted", "inputs/long.csv", "passages", "--passages"],
    "predictions": ["predict", "models/class", "--source=inputs/long.csv", "--out=predictions", "--top=2"],
    ".labelled.csv.parts": ["predict", "models/labels", "--source=inputs/long.csv", "--out=labelled.csv"],
}


def arguments(recipe, *options):
    return [recipe, *(option if option.startswith("--") else f"--set={option}" for option in options)]


def write_csv(name, rows):
    with open(f"inputs/{name}.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)


def write_inputs():
    Path("inputs").mkdir()
    samples.write_table(Path("inputs/table.csv"))
    rows = [(frame.format(word), topic) for topic, words in TOPICS.items() for word in words for frame in FRAMES]
    write_csv("class", [("text", "label"), *rows])
    both = [(f"{a} and {b}", f"{x}|{y}") for (a, x), (b, y) in zip(rows, rows[::-1], strict=True) if x != y]
    write_csv("labels", [("text", "label"), *rows, *both[:20]])
    write_csv("number", [("text", "label"), *((text, 100.5 * len(topic)) for text, topic in rows)])
    documents = [(row["id"], row["title"], row["text"]) for row in search.documents()]
    documents += [(f"{name}-{n}", title, f"{text} {n}") for name, (title, text) in FOREIGN.items() for n in range(3)]
    write_csv("documents", [("id", "title", "text"), *documents])
    # A part has 8,192 rows, and blank ones take no room.
    book, blank = ("book", "A book", " ".join(text for _, _, text in documents[:20])), [("blank", "", "")] * 8188
    parts = [*documents[12:15], *blank, book, *documents[60:64], *blank, *documents[66::3]]
    write_csv("long", [("id", "title", "text"), *parts])


class Stopped(Exception):
    pass


def stop(*_, **__):
    raise Stopped


def stop_half_way(_cluster, job, **_team):
    curves = job.curves()
    next(curves), next(curves)
    raise Stopped


def write_sweep(scratch):
    """The folder as a kill would leave it, just as the second trial begins."""
    save = Ledger.save

    def save_and_copy(ledger):
        save(ledger)
        if len(ledger.trials) == 2 and not scratch.exists():
            shutil.copytree("sweep", scratch, ignore=shutil.ignore_patterns("*.lease"))

    with patch.object(Ledger, "save", save_and_copy):
        cli.json("sweep", *arguments(*MODELS["labels"]), "--out=sweep", "--trials=2", "--parallel=1")
    shutil.rmtree("sweep")
    scratch.rename("sweep")


def write_fixtures(scratch):
    write_inputs()
    save_transformer(Path("bert"))
    for name, recipe in MODELS.items():
        cli.json("run", *arguments(*recipe), "--out", scratch / name)
        shutil.copytree(scratch / name / "model", f"models/{name}")
    shutil.rmtree("bert"), shutil.rmtree("plain-bert")
    cli.json("run", *arguments(*MODELS["class"]), "--out=runs/class")
    cli.json("run", *arguments(*TABLE), "--out=runs/bilstm")
    with patch("semcomp_platform.train.run.fit", stop_half_way), suppress(Stopped):
        cli.json("run", *arguments(*FINE_TUNE), "--out=half-done/fine-tuning")
    with patch("semcomp_platform.train.run.fit", stop), suppress(Stopped):
        cli.json("run", *arguments(*MODELS["labels"]), "--out=half-done/labels")
    cli.json("prepare", "targets", "--source=inputs/labels.csv", "--set=tokenizer=basic", "--out=shards")
    for folder, command in HALF_WRITTEN.items():
        with patch("semcomp_platform.embedding.prediction_job.write_joined", stop), suppress(Stopped):
            cli.json(*command)
        Path(folder, "part-00001-of-00003.parquet").unlink()
    for listing in Path().glob("*.bad-rows.jsonl"):
        listing.unlink()
    write_sweep(scratch / "sweep")


def pack(root):
    """With nothing that tells of the machine that made them."""
    for file in root.rglob("run.json"):
        hardware = {"system": "Linux", "cpu": "x86_64", "cores": 2, "memory_gb": 8.0, "gpus": []}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"hardware": hardware}, indent=2) + "\n")
    with tarfile.open(ARCHIVE_0_2, "w:xz") as archive:
        for file in sorted(filter(Path.is_file, root.rglob("*"))):
            name, data = file.relative_to(root).as_posix(), file.read_bytes()
            if file.suffix in (".json", ".yaml", ".md"):
                data = data.replace(bytes(root), ROOT.encode())
            assert bytes(Path(semcomp.__file__).parents[2]) not in data, name
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))


def record():
    found = {"models": {}, "half_written": {}, "resumed": {}}
    for name, (_, source, *_) in MODELS.items():
        model = semcomp.load(f"models/{name}")
        question = {"texts": TEXTS, "inputs": TEXTS, "abilities": sorted(model.abilities - {"gradient", "counting"})}
        scores = cli.json(*(evaluate := ["evaluate", f"models/{name}", source, "--split=dev"]))
        scores = {key: value for key, value in scores.items() if isinstance(value, int | float)}
        found["models"][name] = {"question": question, "outputs": outputs.of_model(model, **question)}
        found["models"][name] |= {"evaluate": evaluate, "scores": scores}
    for folder, command in HALF_WRITTEN.items():
        counts = {key: value for key, value in cli.json(*command).items() if isinstance(value, int)}
        output = folder.removeprefix(".").removesuffix(".parts")
        found["half_written"][folder] = {"command": command, "counts": counts, "output": output}
        found["half_written"][folder]["rows"] = outputs.of_table(Path(output))
    found["search"] = {query: outputs.of_search("passages", "models/adapted", query) for query in QUERIES}
    cli.json("report", "runs", "--out=report.csv")
    found["report"] = outputs.of_report(Path("report.csv"))
    for name, recipe in {"half-done/fine-tuning": FINE_TUNE, "half-done/labels": MODELS["labels"]}.items():
        cli.json(*(command := ["run", *arguments(*recipe), f"--out={name}", "--resume"]))
        found["resumed"][name] = {"command": command, "metrics": json.loads(Path(name, "metrics.json").read_text())}
    found["resumed"]["half-done/fine-tuning"]["outputs"] = outputs.of_run(Path("half-done/fine-tuning"))
    for resumed in found["resumed"].values():
        resumed["count"] = resumed.pop("metrics")["test"]["count"]
    found["sweep"] = ["sweep", *arguments(*MODELS["labels"]), "--out=sweep", "--resume"]
    (HERE / "expected/0.2.json").write_text(outputs.readable(found) + "\n", encoding="utf-8")


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["SEMCOMP_CACHE"] = str(scratch / "cache")
        os.environ.pop("SEMCOMP_DATA", None)
        (root := scratch / "made").mkdir()
        with chdir(root):
            write_fixtures(scratch / "runs")
        pack(root)
        shutil.rmtree(root)
        os.environ["SEMCOMP_CACHE"] = str(scratch / "new-cache")
        with chdir(unpack(scratch / "unpacked", ARCHIVE_0_2)):
            record()


if __name__ == "__main__":
    main()
