"""Exported graphs, run as a user without semcomp would."""

import json
import sys

import numpy as np
import pytest
import torch

from semcomp import UserError
from semcomp.integrations.onnx.export import export
from semcomp.integrations.onnx.graph import EXPORTED
from support.untrained import untrained

TEXTS = ["The film is not GOOD", "good", "This plot's very dull, but the cast is so funny. Unheard-of ☃ cafés ## [UNK]"]
TEXTS += ["the goodfilm is warmly " * 9]
PIECES = {"words": {"name": "wordpiece", "size": 6}, "tokenizer": {"name": "basic", "max_tokens": 30}}
SETTINGS = {
    "cnn": {"size": 3, "windows": [1, 4]},
    "bytenet": {"size": 8, "dilations": [1, 3], "pooling": "attention"},
    "rnn": {"size": 4, "pooling": "mean"},
    "lstm": {"size": 4, "pooling": "inner-attention"},
    "bilstm": {"size": 4, "pooling": "last"},
    "gru": {"size": 4, "pooling": "last"},
    "bigru": {"size": 4},
    "combined": {"size": 4},
    "role-binding": {"size": 4, "bound": 5, "keys": 3, "scaled": 4, "lead": 3},
}


def run(folder, ids, mask):
    from onnxruntime import InferenceSession

    feed = {"input_ids": np.array(ids, np.int64), "attention_mask": np.array(mask, np.int64)}
    return InferenceSession(folder / "model.onnx").run(["sentence_embedding"], feed)[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPORTED if name != "gated-conv"])
def test_a_table_models_graph_gives_its_vectors(name, tmp_path):
    words = {"name": "table", "size": 6, "half": name == "cnn", "lowercase": name != "average"}
    model = untrained({"name": name, **SETTINGS.get(name, {})}, words)
    assert ("lower case" in export(model, tmp_path)["ids"]) == words["lowercase"]
    known = json.loads((tmp_path / "vocabulary.json").read_text())
    rows = [[known.get(t.lower() if words["lowercase"] else t, 0) for t in model.tokenizer(text)[0]] for text in TEXTS]
    ids, mask = [row + [3] * (50 - len(row)) for row in rows], [np.arange(50) < len(row) for row in rows]
    np.testing.assert_allclose(run(tmp_path, ids, mask), model.encode(TEXTS), atol=1e-5)


@pytest.mark.slow
def test_word_pieces_need_only_tokenizers_and_onnxruntime(cli, tmp_path):
    from tokenizers import Tokenizer

    (model := untrained({"name": "gated-conv", "size": 4}, **PIECES)).save(tmp_path / "model")
    result = cli.json("export", tmp_path / "model", "--out", out := tmp_path / "onnx")
    assert result["files"] == ["manifest.json", "model.onnx", "tokenizer.json"] and result["difference"] < 1e-5
    assert json.loads((out / "manifest.json").read_text())["format_version"] == 1
    assert b"graph.py" not in (out / "model.onnx").read_bytes()
    with pytest.warns(UserWarning, match="limit of 30"):
        expected = model.encode(TEXTS)
    tokenizer = Tokenizer.from_file(str(out / "tokenizer.json"))
    assert len(tokenizer.encode("goodfilm").ids) > 1

    def vectors(texts):
        batch = tokenizer.encode_batch(texts)
        return run(out, [one.ids for one in batch], [one.attention_mask for one in batch])

    np.testing.assert_allclose(vectors(TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(vectors(TEXTS[1:2]), expected[1:2], atol=1e-5)
    assert not vectors(["", "good"])[0].any() and not vectors([""]).any()
    tokenizer.enable_padding(direction="left")
    np.testing.assert_allclose(vectors(TEXTS), expected, atol=1e-5)


@pytest.mark.slow
def test_a_graph_that_fails_the_check_is_not_published(tmp_path):
    model = untrained()
    model.backbone.words.register_forward_hook(lambda _, __, vectors: vectors + torch.tensor(0.01))
    with pytest.raises(UserError, match="nothing was written"):
        export(model, tmp_path / "onnx")
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_exported_is_refused_with_the_reason(cli, tmp_path, monkeypatch):
    out = tmp_path / "onnx"
    assert "different tree" in cli.refusal("export", "starter", "--out", out)
    models = {
        "outside PyTorch": untrained("dcnn"),
        "reads characters": untrained("characters", "none"),
        "table or wordpiece": untrained(words="char-cnn"),
        "tokenizer=basic": untrained(words=PIECES["words"]),
    }
    for reason, model in models.items():
        with pytest.raises(UserError, match=reason):
            export(model, out)
    assert not out.exists()
    out.write_text("mine")
    assert "new folder" in cli.refusal("export", "starter", "--out", tmp_path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "[onnx]" in cli.refusal("export", "starter", "--out", tmp_path / "other")
