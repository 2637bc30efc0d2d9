"""Exported graphs, run as a user without semcomp would."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.features.text_features import NGramFeatures
from semcomp.features.tfidf import TfIdf
from semcomp.integrations.exporting import without_hashed
from semcomp.integrations.onnx.export import export
from semcomp.integrations.onnx.graph import EXPORTED
from semcomp.integrations.tokenizer_files import of_table
from semcomp.linear.layers import JointLayer
from semcomp.model import Model
from semcomp.registry import TASKS
from semcomp.tasks.classification.targets import Number, OneLabel, SeveralLabels
from support.odd_texts import odd_texts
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


def with_linear_head(path, target, labels, *settings):
    """With random weights."""
    base, chance = semcomp.load(path), np.random.default_rng(0)
    model = Model(replace(base.config, task=TASKS.complete("linear-head"), labels=labels), base.backbone.words, None)
    model.backbone.load_state_dict(base.backbone.state_dict())
    model.task.target = target(labels, *settings)
    weights = chance.standard_normal((model.size + 1, model.task.target.outputs), np.float32)
    model.task.head = JointLayer({"vectors": weights[1:]}, weights[0])
    return model


def case(name):
    """`bilstm` and `gru` cover the recurrent encoders."""
    return pytest.param(name, marks=[pytest.mark.matrix] if name in ("rnn", "lstm") else [])


def run(folder, ids, mask):
    from onnxruntime import InferenceSession

    feed = {"input_ids": np.array(ids, np.int64), "attention_mask": np.array(mask, np.int64)}
    return InferenceSession(folder / "model.onnx").run(["sentence_embedding"], feed)[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [case(name) for name in EXPORTED if name not in ("gated-conv", "saturating-bag")])
def test_a_table_models_graph_gives_its_vectors(name, tmp_path):
    words = {"name": "table", "size": 6, "half": name == "cnn", "lowercase": name != "average"}
    model = untrained({"name": name, **SETTINGS.get(name, {})}, words, "tweet" if name == "gru" else "treebank")
    assert ("lower case" in export(model, tmp_path)["ids"]) == words["lowercase"]
    assert (tmp_path / "tokenizer.json").exists() == (name != "gru")
    known = json.loads((tmp_path / "vocabulary.json").read_text())
    rows = [[known.get(t.lower() if words["lowercase"] else t, 0) for t in model.tokenizer(text)[0]] for text in TEXTS]
    ids, mask = [row + [3] * (50 - len(row)) for row in rows], [np.arange(50) < len(row) for row in rows]
    np.testing.assert_allclose(run(tmp_path, ids, mask), without_hashed(model)[0].encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize("name", ["treebank", "basic", "whitespace"])
@pytest.mark.parametrize("normalized", [False, True])
def test_a_tables_tokenizer_file_splits_as_the_model_does(name, normalized):
    model = untrained(tokenizer=name) if normalized else untrained(tokenizer=name).with_normalizer(0)
    theirs = of_table(model, model.backbone.words)
    for text in odd_texts(600):
        found = [token for token, _ in theirs.pre_tokenizer.pre_tokenize_str(theirs.normalizer.normalize_str(text))]
        assert found == [token.lower() for token in model.tokenizer(text)[0]], text


@pytest.mark.slow
@pytest.mark.parametrize("encoder", [{"name": "gated-conv", "size": 4}, {"name": "saturating-bag", "lead": 2}])
def test_word_pieces_need_only_tokenizers_and_onnxruntime(cli, tmp_path, encoder):
    from tokenizers import Tokenizer

    (model := untrained(encoder, **PIECES)).save(tmp_path / "model")
    result = cli.json("export", tmp_path / "model", "--out", out := tmp_path / "onnx")
    assert result["files"] == ["head.onnx", "manifest.json", "model.onnx", "tokenizer.json"]
    assert result["difference"] < 1e-5 and "cannot hash" in result["unknown_words"]["note"]
    assert json.loads((out / "manifest.json").read_text())["format_version"] == 1
    assert b"graph.py" not in (out / "model.onnx").read_bytes()
    with pytest.warns(UserWarning, match="limit of 30"):
        expected = without_hashed(model)[0].encode(TEXTS)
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
def test_a_classifier_over_the_shipped_embedder_runs_without_semcomp_or_torch(tmp_path):
    model = with_linear_head("starter-embed-2", OneLabel, ["a", "b", "c"])
    assert export(model, tmp_path)["head"]["labels"] == model.labels
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "guides/integrations.md").read_text() + (docs / "reference/exports.md").read_text()
    examples = [block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "InferenceSession" in block]
    program = f"import sys\nsys.modules.update(torch=None, semcomp=None)\n{''.join(examples)}"
    program = program.replace("exported/", "") + "print(json.dumps([labels, probabilities.tolist()]))"
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout
    (labels, probabilities), expected = json.loads(printed), model.predict(["Not bad at all.", "Bad."])
    assert labels == [own["label"] for own in expected]
    np.testing.assert_allclose(probabilities, [list(own["probabilities"].values()) for own in expected], atol=1e-5)


@pytest.mark.slow
def test_several_labels_and_a_number_are_exported_and_ngrams_are_refused(tmp_path):
    from onnxruntime import InferenceSession

    untrained().save(base := tmp_path / "base")
    several, number = with_linear_head(base, SeveralLabels, ["a", "b"]), with_linear_head(base, Number, [], 40, 7)
    for model, output in ((several, "probabilities"), (number, "score")):
        head = export(model, out := tmp_path / output)["head"]
        assert head["output"] == output and head.get("threshold") == (0.5 if model is several else None)
        [found] = InferenceSession(out / "head.onnx").run([output], {"sentence_embedding": model.encode(TEXTS)})
        expected = [own[output] if model is number else list(own[output].values()) for own in model.predict(TEXTS)]
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    several.task.ngrams = NGramFeatures({"words": TfIdf(np.zeros(1, np.uint64), np.ones(1), 1.0)})
    with pytest.raises(UserError, match=r"n-grams.*light install.*--preset vectors.*--encoder-only"):
        export(several, tmp_path / "headless")
    manifest = export(several, tmp_path / "headless", encoder_only=True)
    assert manifest["head"] is None and "head.onnx" not in manifest["files"]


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
        "which words repeat": untrained("saturating-bag"),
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
