"""What it costs to bring an index up to date, beside its first build. The times are of whole commands.

    python benchmarks/index_updates.py TEXTS [--documents 100000] [--kinds table folder]

TEXTS is a table with a column `text`, such as Wikipedia's paragraphs. If it has too few, the rest are joins of two
halves. Ten documents are then changed, and a word that only one of them has must find it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import polars as pl

from commands import measured
from semcomp_platform.data.tables import read_arrow, strings

CHANGED = 10


def texts_of(source: Path, count: int) -> list[str]:
    texts = [
        text for chunk in read_arrow(source, {"text": "a header"}) for text in strings(chunk, "text", source) if text
    ]
    for place in range(count - len(texts)):
        first, second = texts[place].split(), texts[-2 * place - 1].split()
        texts.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
    return texts[:count]


def write(source: Path, texts: list[str], changed: range) -> None:
    if source.suffix:
        pl.DataFrame({"id": range(len(texts)), "text": texts}).write_csv(source)
        return
    for place in changed:
        (file := source / f"{place // 1000}/{place}.md").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(texts[place], encoding="utf-8")


def timed(*arguments: str) -> tuple[dict[str, Any], float]:
    """For a short command, which `measured` would time to half a second alone."""
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-m", "semcomp_jobs", *arguments, "--json"])
    return json.loads(printed), round(time.perf_counter() - began, 2)


def measure(source: Path, texts: list[str]) -> dict[str, object]:
    command = "index", str(source), str(out := source.with_name("index"))
    write(source, texts, range(len(texts)))
    built, build = measured(*command)
    same, no_change = timed(*command)
    for place in (changed := range(0, len(texts), len(texts) // CHANGED)[:CHANGED]):
        texts[place] += f" It was revised as qwyxel{place}."
    write(source, texts, changed)
    updated, update = timed(*command)
    best = timed("search", str(out), f"qwyxel{changed[-1]}")[0]["results"][0]
    assert same["version"] == built["version"] and updated["changed"] == CHANGED and "qwyxel" in best["passage"]
    figures = {"build": build, "no_change": no_change, "update": update}
    return {"passages": built["passages"], **figures, "share": round(update / build["seconds"], 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--kinds", nargs="+", choices=["table", "folder"], default=["table", "folder"])
    arguments = parser.parse_args()
    for kind in arguments.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "documents.csv" if kind == "table" else "documents")
            figures = measure(source, texts_of(arguments.texts, arguments.documents))
        print(json.dumps({"kind": kind, **figures}), flush=True)


if __name__ == "__main__":
    main()
