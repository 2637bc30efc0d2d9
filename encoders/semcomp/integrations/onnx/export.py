"""The export folder, which appears only once onnxruntime has given the model's own results from it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcomp.errors import require_extra
from semcomp.integrations import exporting
from semcomp.integrations.onnx.graph import Graph
from semcomp.integrations.onnx.heads import ExportedHead, head_of
from semcomp.integrations.onnx.inputs import Inputs
from semcomp.io.paths import Location
from semcomp.model import Model
from semcomp.text.columns import BETWEEN, listed

GRAPH, HEAD = "model.onnx", "head.onnx"
INPUTS, OUTPUT, OPSET = ["input_ids", "attention_mask"], "sentence_embedding", 18


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and of torchvision."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _trace(module: nn.Module, example: dict[str, Tensor], axes: dict[int, str], output: str, file: Path) -> None:
    with _quietly():
        program: Any = torch.onnx.export(
            module,
            tuple(example.values()),
            input_names=list(example),
            output_names=[output],
            dynamic_shapes=[axes] * len(example),
            opset_version=OPSET,
            verbose=False,
        )
    # These notes are stack traces, with the paths of the machine that exported it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(file)


def _difference(model: Model, inputs: Inputs, head: ExportedHead | None, folder: Path) -> float:
    """The largest relative error, on texts from empty to over the limit, in one batch and each alone."""
    from onnxruntime import InferenceSession

    session = InferenceSession(folder / GRAPH, providers=["CPUExecutionProvider"])
    texts, read = exporting.trial_texts(inputs.entries, model.tokenizer.max_tokens + 3), inputs.reader(folder)

    def run(batch: list[str]) -> np.ndarray:
        return session.run([OUTPUT], dict(zip(INPUTS, read(batch), strict=True)))[0]

    found = [vectors := run(texts), np.concatenate([run([text]) for text in texts])]
    difference = exporting.checked_difference(found, exporting.exact_vectors(model, texts), "vectors")
    if not head:
        return difference
    tokens = {row: words for row, text in enumerate(texts) if (words := model.tokenizer(text)[0])}
    expected = head.in_predictions(exporting.in_float32(model).predict_tokens(list(tokens.values()), abstain=False))
    session = InferenceSession(folder / HEAD, providers=["CPUExecutionProvider"])
    [results] = session.run(None, {OUTPUT: vectors[list(tokens)]})
    return max(difference, exporting.checked_difference(results, expected, "predictions"))


def export(model: Model, out: Location, encoder_only: bool = False) -> dict[str, Any]:
    """Write a new folder for a model that is on the CPU, and give its manifest.

    Unless it is to be the encoder only, a classifier is exported whole or refused.
    """
    if model.columns and model.task.reads_columns and not encoder_only:
        why = f"which reads the columns {listed(model.columns.names)} apart"
        raise exporting.partial_export(why, f"{exporting.LIGHT_INSTALL}, train on one column with --preset vectors")
    require_extra("onnx", "onnx", "onnxscript", "onnxruntime")
    exporting.require_new(out)
    model, rare = exporting.without_hashed(model)
    model, length = exporting.in_one_pass(model)
    graph, head = Graph(model), None if encoder_only else head_of(model)
    if isinstance(head, str):
        warnings.warn(head, stacklevel=2)
        head = None
    with exporting.new_folder(out) as draft:
        graph.inputs.save(draft)
        example = torch.zeros(3, 7, dtype=torch.int64), torch.ones(3, 7, dtype=torch.int64)
        _trace(graph, dict(zip(INPUTS, example, strict=True)), {0: "batch", 1: "length"}, OUTPUT, draft / GRAPH)
        if head:
            _trace(head, {OUTPUT: torch.ones(3, model.size)}, {0: "batch"}, head.output, draft / HEAD)
        details: dict[str, Any] = {
            "format": "onnx",
            "max_tokens": model.tokenizer.max_tokens,
            "inputs": INPUTS,
            "output": OUTPUT,
            "ids": graph.inputs.how,
            "head": head.about if head else None,
            "difference": _difference(model, graph.inputs, head, draft),
        }
        if model.columns:
            details["columns"] = {"texts": model.columns.texts, "joined_by": BETWEEN}
        if head and model.coverage:
            note = "The model abstains on a text that it cannot read. The exported head answers on any text."
            details["abstention"] = {"exported": False, "note": note}
        return exporting.write_manifest(draft, model, details | rare | length)
