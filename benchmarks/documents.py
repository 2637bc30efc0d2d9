"""`table/classify` on long texts. Prints a line of JSON for each measurement.

python benchmarks/documents.py [SET...] [--contenders NAME...] [--rows 300] [--words 5000]

In the sets `last`, `first` and `anywhere`, one line decides the label: a Banking77 message of one of five intents, put
into a stretch of a novel. `bbc-news` and `imdb` are as published. Each is scored on rows that are kept from training,
and none is a test set. `cost` times prediction and explanation against the length. Seconds are the processor's.
"""

import argparse
import gzip
import json
import random
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classifier_contenders import tf_idf
from labelled_sets import DATA, banking77, imdb
from semcomp_platform import run
from semcomp_platform.corpora.tables.splits.splitting import bucket

HELD = 150
SETTINGS: dict[str, dict[str, Any]] = {"whole": {}, "first-512": {"tokenizer.max_tokens": 512}}
SETTINGS |= {f"{name}-quick": settings | {"task.fine_tune": False} for name, settings in SETTINGS.items()}

Tables = tuple[pd.DataFrame, pd.DataFrame]


def novels(count: int, words: int) -> list[list[str]]:
    """Stretches that do not overlap, each as its sentences."""
    books = (gzip.decompress(file.read_bytes()) for file in sorted((DATA / "books").glob("*.gz")))
    text = [word for book in books for word in book.split()[500:-3500]]
    starts = random.Random(0).sample(range(0, len(text) - words, words), count)
    return [b" ".join(text[start : start + words]).decode(errors="ignore").split(". ") for start in starts]


def with_verdicts(where: str, rows: int, words: int) -> Tables:
    messages, chance = banking77()["train"], random.Random(0)
    table = messages[messages["label"].isin(sorted(set(messages["label"]))[3::16])].sample(rows + HELD, random_state=0)
    texts = []
    for line, sentences in zip(table["text"], novels(len(table), words), strict=True):
        place = {"first": 0, "last": len(sentences), "anywhere": chance.randrange(len(sentences))}[where]
        before, after = ("".join(f"{one}. " for one in part) for part in (sentences[:place], sentences[place:]))
        texts.append(f"{before}\n{line}\n{after}".strip())
    table = table.assign(text=texts)
    return table[:rows], table[rows:]


def bbc_news(rows: int, _words: int) -> Tables:
    table = pd.read_csv(DATA / "bbc-news/all.csv.gz")[["text", "label"]].drop_duplicates("text")
    held = table["text"].map(bucket) % 3 == 0
    return table[~held].sample(min(rows, (~held).sum()), random_state=0), table[held]


def reviews(rows: int, _words: int) -> Tables:
    splits = imdb()
    return splits["train"][:: max(1, len(splits["train"]) // rows) | 1], splits["dev"]


SETS: dict[str, Callable[[int, int], Tables]] = {
    **{where: partial(with_verdicts, where) for where in ("last", "first", "anywhere")},
    "bbc-news": bbc_news,
    "imdb": reviews,
}


def trained(table: pd.DataFrame, out: Path, contender: str) -> Any:
    return run("table/classify", out / "run", source=table, settings=SETTINGS[contender], no_test=True, progress=False)


def accuracy(contender: str, train: pd.DataFrame, held: pd.DataFrame, out: Path) -> dict[str, Any]:
    began, texts = time.process_time(), list(held["text"])
    if contender == "tf-idf":
        predict, _ = tf_idf({"train": train}, out)
    else:
        model = trained(train, out, contender).model
        predict = lambda texts: [result["label"] for result in model.predict(texts)]  # noqa: E731
    seconds, right = time.process_time() - began, np.array(predict(texts)) == held["label"].to_numpy()
    return {"rows": len(train), "held": len(held), "accuracy": round(100 * right.mean(), 1), "seconds": round(seconds)}


def cost(out: Path) -> None:
    """`peak_megabytes` is the process's so far."""
    train, held = with_verdicts("last", 100, 600)
    model, line = trained(train, out, "whole-quick").model, held["text"].iloc[0].rpartition("\n")[2]
    for words in (1000, 10_000, 100_000):
        text, found = ". ".join(novels(1, words)[0]) + f".\n{line}", dict[str, Any](words=words)
        for name, explain in (("predict_seconds", False), ("explain_seconds", True)):
            began = time.process_time()
            [result] = model.predict([text], explain=explain)
            found[name] = round(time.process_time() - began, 2)
        found["right"] = result["label"] == held["label"].iloc[0]
        found["reason_in_line"] = result["explanation"]["reasons"][0]["start"] >= len(text) - len(line)
        print(json.dumps(found | {"peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*SETS, "cost"])
    parser.add_argument("--contenders", nargs="+", default=["whole-quick", "first-512-quick", "tf-idf"])
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--words", type=int, default=5000)
    arguments = parser.parse_args()
    for name in arguments.sets:
        if name == "cost":
            with tempfile.TemporaryDirectory() as folder:
                cost(Path(folder))
            continue
        tables = SETS[name](arguments.rows, arguments.words)
        for contender in arguments.contenders:
            with tempfile.TemporaryDirectory() as folder:
                found = accuracy(contender, *tables, Path(folder))
            print(json.dumps({"set": name, "contender": contender} | found), flush=True)


if __name__ == "__main__":
    main()
