"""The documented hooks, by way of entry points and the command line."""

import json
from itertools import count

import numpy as np
import pytest

import semcomp
from release import plugins
from release.outputs import of_run
from release.stored import assert_matches

TEXTS = ["The film is good", "The plot is not very funny"]


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    (metadata := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: mine\nVersion: 1\n")
    lines = []
    for group, parts in plugins.ENTRY_POINTS.items():
        lines += [f"[semcomp.{group}]", *(f"{name} = release.plugins:{kind}" for name, kind in parts.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(metadata.parent)


@pytest.fixture
def run(cli, stored, tmp_path):
    """Trains the parts that it is given for three epochs, and gives the run's folder."""
    numbers = count()

    def train(source="table.csv", **parts):
        recipe = {"corpus": "table", "vectors": "none", "words": {"name": "table", "size": 8}, "encoder": "average"}
        recipe |= {"train": {"epochs": 3, "batch_size": 16, "learning_rate": 0.02}, **parts}
        (out := tmp_path / f"run-{next(numbers)}").with_suffix(".yaml").write_text(json.dumps(recipe))
        cli.json("run", out.with_suffix(".yaml"), "--source", stored / "inputs" / source, "--out", out)
        return out

    return train


def losses(folder):
    return [point["loss"] for point in of_run(folder)["losses"]]


def assert_learned(folder):
    assert losses(folder)[-1] < losses(folder)[0]


def cosines(model, pairs):
    first, second = (semcomp.load(model).encode(side) for side in zip(*pairs, strict=True))
    return (first * second).sum(axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def test_they_are_listed(cli):
    listed = cli.json("list")
    for kind in ("encoders", "corpora", "evaluations", "parsers", "tasks"):
        assert set(plugins.ENTRY_POINTS[kind]) <= set(listed[kind])


def test_a_cell(cli, run):
    assert_learned(folder := run(encoder={"name": "gated", "size": 5}))
    assert semcomp.load(folder).encode(TEXTS).shape == (2, 5)
    assert len(cli.json("predict", folder, TEXTS[0])["predictions"][0]["phrases"]) == 7


@pytest.mark.slow
def test_a_fused_cell_and_the_variable_that_turns_its_kernels_off(run, monkeypatch):
    monkeypatch.delenv("SEMCOMP_ENGINE", raising=False)
    assert_learned(folder := run(encoder="fused"))
    model, calls = semcomp.load(folder), plugins.TanhCell.calls
    fused = model.encode(TEXTS)
    assert plugins.TanhCell.calls == calls
    monkeypatch.setenv("SEMCOMP_ENGINE", "levels")
    assert_matches(model.encode(TEXTS), fused.tolist())
    assert plugins.TanhCell.calls > calls


@pytest.mark.parametrize("task", ["classify", "careful"])
def test_an_encoders_own_loss_is_added_once(run, task):
    folder = run(encoder="taxed", task=task)
    assert [loss // 100 for loss in losses(folder)] == [1, 1, 1]
    assert semcomp.load(folder).states(TEXTS)[0]["vectors"].shape == (4, 8)


def test_an_encoder_with_a_compiled_form(run):
    folder = run(encoder="summed", tokenizer="basic", words={"name": "wordpiece", "size": 8})
    exact, texts = semcomp.load(folder), [*TEXTS, "A café’s plot"]
    vectors, calls = exact.encode(texts), plugins.Summed.calls
    assert_matches(semcomp.load(folder, precision="int16").encode(texts), vectors.tolist())
    assert plugins.Summed.calls == calls


def test_a_pair_encoder(cli, run):
    assert_learned(
        folder := run("pairs.csv", corpus="pairs", encoder={"name": "glance", "size": 6}, task="classify-pairs")
    )
    [prediction] = cli.json("predict", folder, *TEXTS)["predictions"]
    assert_matches(np.sum(prediction["alignment"], axis=1), [1.0] * 6)
    assert len(prediction["alignment"][0]) == 4


def test_a_corpus(cli, run, tmp_path):
    lines = [f"line {number} {'?' if number % 2 else '.'}" for number in range(30)]
    (source := tmp_path / "shouts.txt").write_text("\n".join([*lines, "# dev", "# train"]))
    folder = run(source, corpus={"name": "shouts", "mark": "?"})
    assert semcomp.load(folder).labels == ["loud", "calm"]
    assert "Shouts, by us." in (folder / "model/README.md").read_text(encoding="utf-8")
    assert cli.json("evaluate", folder, "--source", source, "--split", "dev")["count"] == 10
    assert cli.json("prepare", "shouts", "--source", source)["splits"]["train"]["dropped"] == {"a comment": 1}


def test_an_evaluation(cli, stored, tmp_path, monkeypatch):
    pairs, model = [("good", "bad"), ("very funny", "dull"), ("the film", "not the film")], stored / "models/bilstm"
    (tmp_path / "opposites").mkdir()
    (tmp_path / "opposites/opposites.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path))
    result = cli.json("evaluate", model, "--on", "opposites", "--out", tmp_path / "results")
    assert_matches(result, {"cosine": float(cosines(model, pairs).mean()), "count": 3})
    assert result["intervals"]["cosine"][0] < result["cosine"] < result["intervals"]["cosine"][1]
    cli.json("report", tmp_path / "results", "--out", tmp_path / "report.csv")
    assert "opposites" in (tmp_path / "report.csv").read_text()


def test_a_cosine_needs_only_read(cli, stored, tmp_path):
    pairs, model = [("good", word) for word in ("bad", "funny", "dull", "not good", "film")], stored / "models/bilstm"
    lines = (f"{a}\t{b}\t{-cosine}\n" for (a, b), cosine in zip(pairs, cosines(model, pairs), strict=True))
    (tmp_path / "ratings.tsv").write_text("".join(lines))
    assert_matches(cli.json("evaluate", model, "--on", "ratings", "--source", tmp_path), {"spearman": -1.0, "count": 5})


def test_a_probe_needs_only_read(cli, stored, tmp_path):
    rows = [(split, word) for split in ["train"] * 20 + ["test"] * 2 for word in ("good", "dull")]
    (tmp_path / "moods.tsv").write_text("".join(f"{split}\t{word}\t{word}\n" for split, word in rows))
    result = cli.json("evaluate", stored / "models/average", "--on", "moods", "--source", tmp_path)
    assert_matches(result, {"accuracy": 1.0, "count": 4})


def test_a_parser(cli, run):
    folder = run("data/sst", corpus="sst", encoder={"name": "gated", "size": 5}, parser="leftward")
    phrases = cli.json("predict", folder, TEXTS[0])["predictions"][0]["phrases"]
    assert [one["text"] for one in phrases if " " in one["text"]] == ["The film", "The film is", "The film is good"]
    assert "good" in json.loads((folder / "model/parser/words.json").read_text())


def test_words(run):
    assert_learned(folder := run(words={"name": "hashed", "size": 7}))
    assert semcomp.load(folder).encode(TEXTS).shape == (2, 7)


def test_a_composer(run):
    assert_learned(folder := run(words={"name": "letters", "size": 7}))
    unseen, anagram, other = semcomp.load(folder).encode(["oodg", "dgoo", "mlif"])
    assert np.allclose(unseen, anagram) and not np.allclose(unseen, other)


def test_a_tokenizer(cli, run):
    folder = run(tokenizer={"name": "slashes", "max_tokens": 40})
    assert cli.json("predict", folder, "isn't good/bad.")["predictions"][0]["tokens"] == ["isn't", "good", "bad."]
    assert semcomp.load(folder).tokenizer("a/" * 41) == (["a"] * 40, True)


@pytest.mark.parametrize(("encoder", "parsed"), [("average", False), ({"name": "gated", "size": 5}, True)])
def test_a_task_that_learns_by_gradient(cli, run, stored, encoder, parsed):
    assert_learned(folder := run(encoder=encoder, task={"name": "careful", "taboo": "plugh"}))
    rows = json.loads((folder / "run.json").read_text())["data"]["rows"]
    [prediction] = cli.json("predict", folder, TEXTS[0])["predictions"]
    assert_matches(prediction["knows"], {"width": 8, "parsed": parsed, "rows": rows["train"], "read": rows["train"]})
    assert "has the taboo word" in cli.refusal("predict", folder, "say plugh")

    metrics, warning = json.loads((folder / "metrics.json").read_text()), f"Only {rows['dev']} rows were scored."
    card = (folder / "model/README.md").read_text(encoding="utf-8")
    assert metrics["warnings"] == [warning] and warning in card and "Careful's terms apply." in card
    scores = cli.json("evaluate", folder, "--source", stored / "inputs/table.csv", "--split", "dev")
    assert_matches(scores, metrics["dev"])


def test_a_task_may_refuse_the_backbone(cli, stored, tmp_path):
    options = ["--source", stored / "inputs/table.csv", "--vectors=none", "--out", tmp_path / "run"]
    refusal = cli.refusal("run", "table/average", *options, "--set=task=careful", "--set=words.size=51")
    assert "too wide for careful" in refusal


def test_a_task_that_counts_and_condenses(cli, run, tmp_path):
    rows = [("train", "yes")] * 7 + [("train", "no")] * 3 + [("dev", "yes"), ("dev", "no"), ("test", "yes")]
    lines = (f"{split},{label},text {number}\n" for number, (split, label) in enumerate(rows))
    (source := tmp_path / "votes.csv").write_text("".join(["split,label,text\n", *lines]))
    folder = run(source, words="none", encoder="ngrams", task="commonest")
    assert cli.json("predict", folder, "any")["predictions"][0]["totals"] == {"yes": 7, "no": 3}
    assert_matches(json.loads((folder / "metrics.json").read_text())["dev"], {"accuracy": 0.5, "count": 2})


def test_a_task_that_fits_and_fine_tunes(cli, run, stored):
    metrics = json.loads(((folder := run(task="tuned")) / "metrics.json").read_text())
    assert metrics["choices"] == {"shards": 1} and metrics["baselines"]["wrong"]["test"]["accuracy"] == 0
    assert_matches(cli.json("evaluate", folder, "--source", stored / "inputs/table.csv"), metrics["test"])
    assert cli.json("evaluate", folder, "--source", stored / "inputs/table.csv", "--split=train")["accuracy"] > 0.5


def test_a_task_that_annotates(cli, run, stored):
    """The second run shares the first's shards, but must not get its notes."""
    parts = {"corpus": "treebank", "encoder": {"name": "gated", "size": 5}, "parser": "leftward", "reparse": True}
    for prefix in ("one:", "two:"):
        assert_learned(folder := run("treebank", task={"name": "noted", "prefix": prefix}, **parts))
        assert [scores["noted"] for scores in of_run(folder)["scores"].values()] == [1, 1]
    assert cli.json("evaluate", folder, "--source", stored / "inputs/treebank", "--raw-text")["noted"] == 1


def test_a_task_that_writes(cli, run):
    assert_learned(folder := run("books", corpus="books", task={"name": "echo", "size": 8}))
    results = cli.json("generate", folder, "The cat saw a dog.", "--how=beam", "--count=2", "--longest=6")["results"]
    vocabulary = json.loads((folder / "model/decoder-vocabulary.json").read_text())
    assert len(results) == 2 and results[0]["log_probability"] >= results[1]["log_probability"]
    assert "chased" in vocabulary and of_run(folder)["scores"]["dev"]["perplexity"] < len(vocabulary)
