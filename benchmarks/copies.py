"""The test score that `table/classify` prints for a table with copies, beside its score on fresh rows.

python benchmarks/copies.py           4,000 of Banking77's training rows and copies of half of them; the rest are fresh
python benchmarks/copies.py --time    the seconds that splitting takes, as a ratio to those of reading the table
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from labelled_sets import banking77
from semcomp_platform import run
from semcomp_platform.registry import CORPORA

ROWS, DRAWS = 4000, 3
COPIES = {
    "reply": lambda text, chance: f"RE: {text}",
    "number and footer": lambda text, chance: f"[#{chance.randrange(10**5)}] {text}\n\nSent from my phone",
}


def scores(kind: str, seed: int) -> tuple[float, float]:
    rows, chance = banking77()["train"].sample(frac=1, random_state=seed), random.Random(seed)
    copies = rows[: ROWS // 2].assign(text=lambda half: [COPIES[kind](text, chance) for text in half["text"]])
    with tempfile.TemporaryDirectory() as folder:
        source, fresh = pd.concat([rows[:ROWS], copies]), rows[ROWS:]
        trained = run(
            "table/classify", f"{folder}/run", source=source, settings={"task.fine_tune": False}, progress=False
        )
        labels = [one["label"] for one in trained.model.predict(fresh["text"].tolist())]
    return 100 * trained.metrics["test"]["accuracy"], 100 * (fresh["label"] == labels).mean()


def seconds(rows: int) -> dict[str, float]:
    texts, chance = banking77()["train"]["text"].tolist(), random.Random(0)
    made = [" ".join(chance.choices(texts, k=3)) for _ in range(rows * 2 // 3)]
    table = pd.DataFrame({"text": [*made, *(f"{text} Thanks!" for text in made[::2])]})
    with tempfile.TemporaryDirectory() as folder:
        table.assign(label=chance.choices("ab", k=len(table))).to_csv(file := Path(folder, "rows.csv"), index=False)
        corpus, taken = CORPORA.build("table"), []
        for each_row in (corpus.rows, corpus.records):
            began = time.perf_counter()
            sum(1 for _ in each_row(file))
            taken.append(time.perf_counter() - began)
    return {"rows": rows, "seconds": round(taken[1], 1), "ratio": round(taken[1] / taken[0], 1)}


def main() -> None:
    if "--time" in sys.argv:
        for rows in (100_000, 1_000_000):
            print(json.dumps(seconds(rows)))
        return
    for kind in COPIES:
        for seed in range(DRAWS):
            printed, fresh = scores(kind, seed)
            print(json.dumps({"copies": kind, "printed": round(printed, 1), "fresh": round(fresh, 1)}), flush=True)


if __name__ == "__main__":
    main()
