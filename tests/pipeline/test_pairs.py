"""Corpora of pairs, and what is done with them, through the command line."""

import gzip
import json
import zipfile

import numpy as np
import pytest

import semcomp
import semcomp_platform
from semcomp.parsers.spans import SpanParser
from semcomp.structure.brackets import read_bare_tree
from semcomp.structure.trees import Tree
from semcomp_platform.corpora import prepare as preparing
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.data.trees import parse_shards
from support.pairs import as_jsonl, as_txt, pair_rows, write_inference, write_pairs, write_sick, write_vectors
from support.samples import SHARED_DATA, tiny_model, write_table
from support.sets import write_sets

ODD = [
    {"gold_label": "-", "sentence1": "a", "sentence2": "b"},
    {"gold_label": "neutral", "sentence1": "a", "sentence2": " "},
    {"gold_label": "Neutral", "sentence1": '"Go (now', "sentence2": "n/a", "sentence2_binary_parse": "( n/a"},
]
ODD[-1]["sentence1_binary_parse"] = "( `` ( Go ( -LRB- now ) ) )"


def rows_of(shards, split="all"):
    return [row for table in shards.split(split).tables() for row in table.to_pylist()]


@pytest.mark.parametrize("text", ["", "( )", "( a b c )", "a b", "( a b", "a )", "(S (N a) (V b))"])
def test_what_is_no_bare_binary_tree(text):
    assert read_bare_tree(text) is None


def test_every_official_form_gives_the_same_rows(cluster, tmp_path):
    splits = {"train": pair_rows(9), "dev": pair_rows(2, 1), "test": ODD}
    sources = [tmp_path / name for name in ("jsonl", "txt", "gz", "snli_1.0.zip")]
    for folder in sources[:3]:
        folder.mkdir()
    with zipfile.ZipFile(sources[3], "w") as archive:
        for split, rows in splits.items():
            (sources[0] / f"snli_1.0_{split}.jsonl").write_text(as_jsonl(rows))
            (sources[1] / f"SNLI_1.0_{split}.TXT").write_text(as_txt(rows), newline="\r\n")
            (sources[2] / f"{split}.jsonl.gz").write_bytes(gzip.compress(as_jsonl(rows).encode()))
            archive.writestr(f"__MACOSX/snli_1.0/._snli_1.0_{split}.jsonl", "\0")
            archive.writestr(f"snli_1.0/snli_1.0_{split}.jsonl", as_jsonl(rows))
            archive.writestr(f"snli_1.0/snli_1.0_{split}.txt", as_txt(rows))
    first, *others = (prepare(cluster, "snli", source) for source in sources)
    assert all(rows_of(other) == rows_of(first) for other in others)
    assert first.rows == {"train": 9, "dev": 2, "test": 1} and first.has_trees and not first.parsed
    assert first.manifest["splits"]["test"]["dropped"] == {"no agreed label": 1, "blank text": 1}
    assert first.manifest["subset"].startswith("9 of the 549,367 training pairs")
    (row,) = rows_of(first, "test")
    assert (row["tokens"], row["left"]) == (["``", "Go", "(", "now"], [-1, -1, -1, -1, 2, 1, 0])
    assert (row["second_tokens"], row["second_left"], row["label"]) == (["n/a"], None, "neutral")


def test_multinli_holds_out_premises_and_tests_on_both_dev_sets(cluster, tmp_path):
    shards = prepare(cluster, "multinli", write_inference(tmp_path, "multinli", 400))
    train, dev = ({row["text"] for row in rows_of(shards, split)} for split in ("train", "dev"))
    assert not train & dev and 15 < shards.rows["dev"] == 400 - shards.rows["train"] < 80
    assert [row["matched"] for row in rows_of(shards, "test")] == [True] * 100 + [False] * 100


def test_a_table_of_pairs_as_people_save_it(cluster, tmp_path):
    clean = prepare(cluster, "graded-pairs", write_pairs(tmp_path / "clean.csv"))
    _, *lines = (line.split(",") for line in (tmp_path / "clean.csv").read_text().splitlines())
    lines = [f"{a};{b};{score.replace('.', ',')}" for a, b, _, score in lines]
    (tmp_path / "t.csv").write_text("\n".join(["Ratings", "A;B;SCORE", *lines, ";;", "x;y;"]), encoding="utf-8-sig")
    found = prepare(cluster, {"name": "graded-pairs", "first": "a", "second": "b"}, tmp_path / "t.csv")
    assert rows_of(found) == rows_of(clean) and len(rows_of(clean)) == 120 and min(clean.rows.values()) > 9
    assert [split["dropped"] for split in found.manifest["splits"].values() if split["dropped"]] == [{"no score": 1}]


@pytest.mark.skipif(not (SHARED_DATA / "snli").is_dir(), reason="needs the corpora in $SEMCOMP_DATA")
@pytest.mark.parametrize(
    ("name", "learned", "tested"), [("snli", 34_465 + 9842, 9824), ("sick", 5000, 4927), ("mrpc", 4076, 1725)]
)
@pytest.mark.slow
def test_the_real_corpora_have_their_sizes(cluster, name, learned, tested):
    rows = prepare(cluster, name, SHARED_DATA / name).rows
    assert (rows["train"] + rows["dev"], rows["test"]) == (learned, tested) and 0.08 < rows["dev"] / learned < 0.25


@pytest.mark.skipif(not (SHARED_DATA / "multinli").is_dir(), reason="needs MultiNLI in $SEMCOMP_DATA")
def test_the_publishers_two_layouts_agree(cluster):
    samples = SHARED_DATA / "multinli/format_samples"
    for part in ("train", "dev_matched", "dev_mismatched"):
        jsonl, txt = (
            rows_of(prepare(cluster, "multinli", samples / f"multinli_1.0_{part}.{end}")) for end in ("jsonl", "txt")
        )
        assert jsonl[: len(txt)] == txt and all(row["left"] and row["second_left"] for row in txt) and txt


def test_given_trees_are_kept_and_each_other_sentence_is_parsed_once(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "SHARD_ROWS", 20)
    asked, parse = [], SpanParser.parse
    monkeypatch.setattr(SpanParser, "parse", lambda self, texts: asked.extend(map(tuple, texts)) or parse(self, texts))
    recipe, model, shards = tiny_model(cluster, "snli/spinn-pi", tmp_path, "parser=starter")
    given, wanting, sent = rows_of(prepare(cluster, "snli", recipe.source)), set(), sorted(asked)
    for before, after in zip(given, rows_of(shards), strict=True):
        for prefix in ("", "second_"):
            tokens, *tree = (before[prefix + name] for name in ("tokens", "left", "right"))
            wanting |= set() if tree[0] else {tuple(tokens)}
            expected = Tree(*tree) if tree[0] else model.parser.parse([tokens])[0]
            assert Tree(after[f"{prefix}left"], after[f"{prefix}right"]) == expected
    assert sent == sorted(wanting) and len(sent) < len(given) and shards.parsed
    assert rows_of(parse_shards(cluster, prepare(cluster, "snli", recipe.source), tmp_path / "start")) != rows_of(
        shards
    )


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    """A Tree-LSTM that has learned synthetic pairs, of which half come with trees; and the flag for them."""
    folder = tmp_path_factory.mktemp("pairs")
    source = write_inference(folder / "snli", count=600)
    small = ["encoder={name: tree-lstm, size: 24}", "words={size: 16, frozen: false}", "train.batch_size=16"]
    small += ["train.patience=null", "train.learning_rate=0.01", "train.averaging=0"]
    small += [f"vectors={write_vectors(folder / 'vectors.txt')}"]
    return semcomp_platform.run("snli/lstm", folder / "run", source=source, settings=small).folder, ["--source", source]


def test_a_model_of_pairs_is_scored_asked_and_reported(cli, run, tmp_path, monkeypatch):
    folder, source = run
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["test"]["accuracy"] > 0.95 and "600 of the 549,367" in metrics["subset"]
    scores = cli.json("evaluate", folder, *source)
    assert scores["loss"] == pytest.approx(metrics["test"]["loss"], abs=1e-5) and "549,367" in scores["subset"]
    assert cli.json("evaluate", folder, "--on", "pairs", "--source", write_pairs(tmp_path / "t.csv"))["count"] == 120

    texts = ["The film is so good.", "It is great", "The film is so good.", "It is dull"]
    assert [one["label"] for one in cli.json("predict", folder, *texts)["predictions"]] == [
        "entailment",
        "contradiction",
    ]
    assert cli("predict", folder, *texts[2:]).stdout.split()[::7] == ["contradiction", "It"]
    assert "two by two" in cli.refusal("predict", folder, *texts[1:])

    monkeypatch.setenv("SEMCOMP_DATA", str(write_sets(tmp_path / "sets")))
    pairs = [
        (f"it {verb} a {a}", f"it {verb} a {b}") for verb in ["is"] for a, b in [("comedy", "film"), ("film", "comedy")]
    ]
    said = [one["label"] == "entailment" for one in semcomp.load(folder).predict(pairs)]
    assert cli.json("evaluate", folder, "--on", "monli-verdicts")["plain_accuracy"] == (said[0] + 1 - said[1]) / 2
    cli.json("report", folder, "--out", tmp_path / "r.html")
    assert f"{100 * metrics['test']['accuracy']:.1f}†" in (tmp_path / "r.md").read_text()


def test_a_file_of_pairs_or_of_texts_is_labelled_row_by_row(cli, cluster, tmp_path):
    model, esim = tiny_model(cluster, "snli/esim", tmp_path)[1], tmp_path / "start"
    (table := tmp_path / "t.csv").write_text("My pairs\nP;H\nthe film is good;it is\n ;dull\nbad;it is so bad\n")
    command = ["predict", esim, "--source", table, "--column", "p", "--column", "h"]
    first, blank, third = cli.json(*command)["predictions"]
    assert blank == {"row": 2, "text": " ", "second_text": "dull", "error": "blank text"}
    for found, own in zip(
        (first, third), model.predict([("the film is good", "it is"), ("bad", "it is so bad")]), strict=True
    ):
        assert found.items() >= own.items()
    assert np.shape(first["alignment"]) == (2, 4) and np.sum(first["alignment"], axis=1) == pytest.approx(1)
    assert "Row 2 has no label" in cli(*command).stdout

    assert cli.json(*command, "--out", out := tmp_path / "out.jsonl")["rows"] == 3
    assert [json.loads(line) for line in out.read_text().splitlines()] == [first, blank, third]
    assert "exists" in cli.refusal(*command, "--out", out)
    assert "--column once for each" in cli.refusal(*command[:-2])
    assert "--source" in cli.refusal("predict", esim)
    assert "starter-embed" in cli.refusal("embed", esim, table, tmp_path / "vectors", "--column", "p")
    alone = cli.json("predict", "starter", "--source", table, "--column", "h")["predictions"]
    assert [one["text"] for one in alone if one["tree"]] == ["it is", "dull", "it is so bad"]


def test_a_model_starts_from_anothers_encoder(cluster, run, tmp_path):
    donor, settings = semcomp.load(run[0]), [f"start_from={run[0]}", f"parser={run[0]}", "words.size=16"]
    _, model, _ = tiny_model(cluster, "sick/tree-lstm", tmp_path, *settings, "encoder.size=24", "encoder.dropout=0.3")
    texts = ["The film is so good.", "It is unheard"]
    np.testing.assert_array_equal(model.encode(texts), donor.encode(texts))
    assert set(donor.seen) <= set(model.seen)
    with pytest.raises(semcomp.UserError, match=r"encoder\.size=24, not 10"):
        tiny_model(cluster, "sick/tree-lstm", tmp_path, *settings)
    with pytest.raises(semcomp.UserError, match=r"encoder\.name=tree-lstm, not gru"):
        tiny_model(cluster, "snli/gru", tmp_path, *settings, "encoder=gru")


def test_mistakes_end_in_one_sentence(cli, tmp_path):
    out, sick = ["--out", tmp_path / "run"], ["--source", write_sick(tmp_path / "sick")]
    assert "task=classify-pairs" in cli.refusal("run", "sick/tree-lstm", *out, *sick, "--set", "task=classify")
    assert "labelled-pairs" in cli.refusal(
        "evaluate", "starter", "--on", "snli", "--source", write_inference(tmp_path / "snli")
    )
    assert "corpus pairs" in cli.refusal("prepare", "snli", "--source", tmp_path)
    assert "corpus.first" in cli.refusal("prepare", "pairs", "--source", write_table(tmp_path / "t.csv"))
    assert "$SEMCOMP_DATA/mrpc" in cli.refusal("prepare", "mrpc")
    (tmp_path / "train.jsonl").write_text(as_jsonl([ODD[0] | {"gold_label": 2}]))
    assert "the label '2'" in cli.refusal("prepare", "snli", "--source", tmp_path / "train.jsonl")
