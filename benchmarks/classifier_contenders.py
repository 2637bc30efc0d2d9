"""Each learns from frames by split, saves its model, and gives what labels texts and the folder that holds it."""

import pickle
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

Splits = dict[str, pd.DataFrame]
Trained = tuple[Callable[[list[str]], Sequence[str]], Path]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SETFIT_STEPS = 300

warnings.filterwarnings("ignore", ".* ran over the limit")


def _labelled(splits: Splits) -> pd.DataFrame:
    return pd.concat([rows for rows in splits.values() if "label" in rows])


def table_classify(splits: Splits, out: Path, preset: str | None = None, seed: int = 0) -> Trained:
    from semcomp_platform import run

    source = {split: rows for split, rows in splits.items() if "label" in rows or preset == "taught"}
    chosen = {"preset": preset, "settings": {"train.seed": seed}, "no_test": True, "progress": False}
    model = run("table/classify", out / "run", source=source, **chosen).model
    return lambda texts: [result["label"] for result in model.predict(texts)], out / "run/model"


def tf_idf(splits: Splits, out: Path) -> Trained:
    """Word and character n-grams under a linear SVM, which is stronger here than words under logistic regression."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    rows = _labelled(splits)
    model = make_pipeline(make_union(words, characters), LinearSVC(random_state=0)).fit(rows["text"], rows["label"])
    (out / "model.pickle").write_bytes(pickle.dumps(model))
    return model.predict, out


def frozen(splits: Splits, out: Path) -> Trained:
    """`starter-embed-2` under scikit-learn's logistic regression."""
    from sklearn.linear_model import LogisticRegression

    import semcomp

    encoder, rows = semcomp.load("starter-embed-2"), _labelled(splits)
    head = LogisticRegression(C=20, max_iter=1000).fit(encoder.encode(rows["text"], normalize=True), rows["label"])
    encoder.save(out / "encoder")
    (out / "head.pickle").write_bytes(pickle.dumps(head))
    return lambda texts: head.predict(encoder.encode(texts, normalize=True)), out


def fast_text(splits: Splits, out: Path) -> Trained:
    """The settings of its tutorial, with 50 epochs, and the words split as that advises."""
    import fasttext

    def line(text: str) -> str:
        return " ".join(re.findall(r"\w+|\S", text.lower()))

    rows, lines = _labelled(splits).sample(frac=1, random_state=0), out.with_name("fasttext.txt")
    lines.write_text("".join(f"__label__{label} {line(text)}\n" for text, label in rows[["text", "label"]].values))
    model = fasttext.train_supervised(str(lines), lr=1, epoch=50, wordNgrams=2, bucket=200_000, dim=50, verbose=0)
    model.save_model(str(out / "model.bin"))
    return lambda texts: [own[0].removeprefix("__label__") for own in model.predict([*map(line, texts)])[0]], out


def set_fit(splits: Splits, out: Path) -> Trained:
    """On MiniLM. Its default, every pair of rows, would take days here, so it stops after `SETFIT_STEPS` of 16.

    It trains in bfloat16 where the processor has that.
    """
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model, rows = SetFitModel.from_pretrained(MINILM), Dataset.from_pandas(_labelled(splits), preserve_index=False)
    quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
    arguments = TrainingArguments(str(out.with_name("checkpoints")), num_iterations=20, max_steps=SETFIT_STEPS, **quiet)
    with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported(), cache_enabled=False):
        Trainer(model, arguments, rows).train_embeddings(list(rows["text"]), list(rows["label"]), args=arguments)
    model.model_head.fit(model.encode(list(rows["text"])), list(rows["label"]))
    model.save_pretrained(out)
    return lambda texts: list(model.predict(texts)), out


OURS: dict[str, Callable[..., Trained]] = {
    "table-classify": table_classify,
    **{preset: partial(table_classify, preset=preset) for preset in ("quick", "vectors", "transformer", "taught")},
}
CONTENDERS: dict[str, Callable[..., Trained]] = {
    **OURS,
    "tf-idf": tf_idf,
    "frozen": frozen,
    "fasttext": fast_text,
    "setfit": set_fit,
}
PEERS = ("fasttext", "setfit")
