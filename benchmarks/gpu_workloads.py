"""`encode`, a teacher's pass and the classifier's fine-tuning on a device, each beside the host's CPU, as JSON.

python benchmarks/gpu_workloads.py --trees FILE [--device cuda]

The texts are the sentences of a file of sentiment trees. The teacher has the shape of all-MiniLM-L6-v2 and random
weights, so it is made here and costs what that model does.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

import semcomp
from semcomp.io.files import read_lines
from semcomp.io.shards import Split, write_arrow
from semcomp.linear.members import TrainingSet
from semcomp.serialization.reference import find_model
from semcomp.structure.brackets import read_tree, split_trees
from semcomp.tasks.classification.targets import OneLabel
from semcomp.tasks.distillation.teacher import TeacherEmbeddings, teacher_matrix
from semcomp.tasks.head.fine_tuning import CentroidHead, training_rows, training_settings
from semcomp.tasks.head.inputs import vectors_of
from semcomp.text.tokens import tokenized
from semcomp.training.config import TrainConfig
from semcomp.training.loop import Trainer
from semcomp.training.session import Session

EMBEDDER, CLASSES, EPOCHS = "starter-embed-2", 5, 3
SHIPPED = ("starter", "starter-embed", EMBEDDER)
LEAST_COSINE = 0.99
"""A CPU may multiply in int16 or bfloat16."""
CPU_SHARE = 8
"""The CPU's pass of the teacher reads one text in so many."""


def labelled_sentences(trees: Path, count: int) -> tuple[list[str], list[int]]:
    """The file's trees are in no random order, so they are shuffled."""
    texts = [text for _, text in split_trees(read_lines(trees), str(trees))]
    chosen = [read_tree(texts[i]) for i in islice(cycle(np.random.default_rng(0).permutation(len(texts))), count)]
    return [" ".join(tokens) for tokens, _, _ in chosen], [int(labels[-1]) for _, _, labels in chosen]


def timed(work: Callable[[], Any], count: int, seconds: float) -> tuple[Any, int]:
    """Its result, and texts a second after a pass to warm up. The result is on the host, so the device has finished."""
    result, passes, began = work(), 0, time.perf_counter()
    while not passes or time.perf_counter() - began < seconds:
        work()
        passes += 1
    return result, round(passes * count / (time.perf_counter() - began))


def compared(name: str, on_device: tuple[np.ndarray, int], on_cpu: tuple[np.ndarray, int]) -> dict[str, float]:
    (own, rate), (expected, cpu_rate) = on_device, on_cpu
    own = own[: len(expected)]
    cosines = (own * expected).sum(axis=1) / np.linalg.norm(own, axis=1) / np.linalg.norm(expected, axis=1)
    if not (least := float(cosines.min())) >= LEAST_COSINE:
        raise SystemExit(f"A vector of {name} has a cosine of {least:.4f} with the CPU's.")
    return {"texts_a_second": rate, "cpu_texts_a_second": cpu_rate, "least_cosine": round(least, 6)}


def encoding(name: str, texts: list[str], device: str, seconds: float) -> dict[str, float]:
    def on(where: str) -> tuple[np.ndarray, int]:
        model = semcomp.load(name, where)
        return timed(lambda: model.encode(texts), len(texts), seconds)

    return compared(name, on(device), on("cpu"))


def save_teacher(folder: Path, texts: list[str], layers: int) -> None:
    """Its pieces are the texts' words and characters."""
    from transformers import BertConfig, BertModel, BertTokenizer

    whole = " ".join(texts).lower()
    letters = [mark + letter for letter in sorted(set(whole)) for mark in ("", "##")]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *whole.split(), *letters]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12, "num_hidden_layers": layers}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)


def teaching(folder: Path, texts: list[str], device: str, seconds: float) -> dict[str, float]:
    """The column that distillation adds to a shard."""

    def on(where: str, count: int) -> tuple[np.ndarray, int]:
        column, rows = TeacherEmbeddings(find_model(folder)), pa.table({"text": texts[:count]})
        column.device = where
        vectors, rate = timed(lambda: column.compute(rows), count, seconds)
        return teacher_matrix(pa.table({"teacher": vectors})), rate

    return compared("the teacher", on(device, len(texts)), on("cpu", -(-len(texts) // CPU_SHARE)))


def fine_tuning(folder: Path, texts: list[str], labels: list[int], device: str) -> dict[str, float]:
    """As `table/classify` does it, through the training loop. Rates are of its steps alone."""
    model, target = semcomp.load(EMBEDDER), OneLabel(list(map(str, range(CLASSES))))
    rows = pa.table({"tokens": [list(tokens) for tokens in tokenized(model.tokenizer, texts)]})
    targets = np.eye(CLASSES, dtype=np.float32)[labels]
    head = CentroidHead(target, vectors_of(model.backbone, rows), targets)
    rows = training_rows(rows, TrainingSet(target.objective, np.arange(len(rows)), targets))
    write_arrow(rows, shard := folder / "train.arrow")

    def on(where: str, epochs: int) -> tuple[int, float, float]:
        config, done = TrainConfig(**training_settings(model.backbone, len(rows), epochs)), list[Trainer]()
        out = Path(tempfile.mkdtemp(dir=folder))
        Session(EMBEDDER, out, config, Split([shard], [len(rows)]), task=head, finish=done.append)(where)
        first, *_, last = 2 * [point["train"]["loss"] for point in done[0].state.curve]
        return round(epochs * len(rows) / done[0].state.step_seconds), first, last

    on(device, 1)
    (rate, first, last), (cpu_rate, _, expected) = on(device, EPOCHS), on("cpu", EPOCHS)
    # The words that are dropped are drawn on the host, so both runs have the same batches.
    if not (last < first and abs(last - expected) < 0.05 * first):
        raise SystemExit(f"Fine-tuning took the loss from {first:.4f} to {last:.4f}, and on the CPU to {expected:.4f}.")
    return {"texts_a_second": rate, "cpu_texts_a_second": cpu_rate, "first": first, "last": last, "cpu_last": expected}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trees", type=Path, required=True, help="a file of sentiment trees")
    parser.add_argument("--count", type=int, default=8192, help="how many of them to use")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--layers", type=int, default=6, help="the teacher's")
    parser.add_argument("--seconds", type=float, default=0.5, help="the shortest turn")
    options = parser.parse_args()

    (texts, labels), given = labelled_sentences(options.trees, options.count), (options.device, options.seconds)
    result: dict[str, Any] = {"texts": len(texts), "cpu_threads": torch.get_num_threads()}
    result["encode"] = {name: encoding(name, texts, *given) for name in SHIPPED}
    with tempfile.TemporaryDirectory() as scratch:
        save_teacher(Path(scratch, "teacher"), texts, options.layers)
        result["teacher"] = teaching(Path(scratch, "teacher"), texts, *given)
        result["fine_tuning"] = fine_tuning(Path(scratch), texts, labels, options.device)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
