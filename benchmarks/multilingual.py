"""`--preset multilingual` in each language at hand, beside its teacher and beside the recipe without it.

python benchmarks/multilingual.py sib200|stsb-multi|xquad [LANGUAGE…]    scores, on test
python benchmarks/multilingual.py speed [LANGUAGE…]                      sentences of SIB-200 a second, on one thread

A student for STS-B learns from dev's sentences, less any that test has too.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import pandas as pd
import torch

import semcomp
from labelled_sets import DATA
from semcomp.serialization.reference import find_model
from semcomp.text.hashing.copies import copy_key
from semcomp_platform import evaluate, load_recipe, run

TEACHER = load_recipe("distill/fast", preset="multilingual").teacher
Scores = dict[str, float]


def read(name: str, language: str, split: str) -> pd.DataFrame:
    return pd.read_csv(next(DATA.glob(f"{name}/{language}/{split}.csv*")), keep_default_na=False)


def sib200(language: str, out: Path) -> Scores:
    """Accuracy. The teacher is frozen under the same head."""
    options = {"source": DATA / "sib200" / language, "progress": False}
    student = run("table/classify", out / "student", preset="multilingual", **options).metrics
    default = run("table/classify", out / "default", **options).metrics
    teacher = run("table/classify", out / "teacher", settings={"start_from": TEACHER}, **options).metrics
    found = {"student": student, "default": default, "TF-IDF": default["baselines"]["TF-IDF"], "teacher": teacher}
    return {name: 100 * metrics["test"]["accuracy"] for name, metrics in found.items()}


def _scored(models: dict[str, str | Path], name: str, language: str, metric: str) -> Scores:
    options = {"settings": {"corpus.language": language}, "progress": False}
    return {key: 100 * evaluate(model, name, **options)[metric] for key, model in models.items()}


def stsb_multi(language: str, out: Path) -> Scores:
    dev, test = (read("stsb-multi", language, split)[["sentence1", "sentence2"]].stack() for split in ("dev", "test"))
    tested = set(map(copy_key, test))
    texts = [text for text in dev.unique() if copy_key(text) not in tested]
    run("distill/fast", out / "student", source={"text": texts}, preset="multilingual", progress=False)
    models = {"student": out / "student", "starter-embed-2": "starter-embed-2", "teacher": TEACHER}
    return _scored(models, "stsb-multi", language, "spearman")


def xquad(language: str, out: Path) -> Scores:
    """nDCG@10, of models that learned from the paragraphs alone."""
    source = next(DATA.glob(f"xquad/{language}/corpus.jsonl*"))
    for name, preset in (("student", "multilingual"), ("default", None)):
        run("search/adapt", out / name, source=source, preset=preset, progress=False)
    return _scored({name: out / name for name in ("student", "default")}, "xquad", language, "ndcg_at_10")


def speed(language: str, out: Path) -> Scores:
    """The best of three alternating passes over dev, by processor time."""
    run("table/classify", out / "run", source=DATA / "sib200" / language, preset="multilingual", no_test=True)
    models = {"student": semcomp.load(out / "run"), "teacher": find_model(TEACHER).open()}
    texts, rates = list(read("sib200", language, "dev")["text"]), dict.fromkeys(models, 0.0)
    torch.set_num_threads(1)
    for name, model in [*models.items()] * 3:
        began = time.process_time()
        model.encode(texts)
        rates[name] = max(rates[name], len(texts) / (time.process_time() - began))
    return rates


def main(name: str, *languages: str) -> None:
    measure = {"sib200": sib200, "stsb-multi": stsb_multi, "xquad": xquad, "speed": speed}[name]
    folders, rows = sorted((DATA / name.replace("speed", "sib200")).iterdir()), []
    for language in languages or [folder.name for folder in folders if folder.name != "eng_Latn"]:
        with tempfile.TemporaryDirectory() as out:
            rows.append(measure(language, Path(out)))
        print(json.dumps({"language": language} | {key: round(rows[-1][key], 1) for key in rows[-1]}), flush=True)
    print(json.dumps({"language": "mean"} | {key: round(mean(row[key] for row in rows), 1) for key in rows[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
