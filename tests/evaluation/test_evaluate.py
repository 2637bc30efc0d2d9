"""`semcomp evaluate`, through the command line."""

import io
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import paired_cosine_distances

import semcomp
from semcomp.model import Model
from semcomp_platform.data.sources.downloads import Download
from semcomp_platform.evaluations import members
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.scoring import suite
from support.samples import SHARED_DATA, tiny_model, write_table
from support.sets import pairs


def cosines(model, rows):
    return 1 - paired_cosine_distances(*(model.encode([row[side] for row in rows]) for side in (0, 1)))


def test_every_figure_has_its_count_and_interval_and_a_missing_set_is_named(everything):
    results, skipped = everything[0]["evaluations"], everything[0]["skipped"]
    assert list(skipped) == ["cr", "monli-verdicts"] and "custrev.pos" in skipped["cr"]
    assert {*results, *skipped} == set(members("all"))
    for result in results.values():
        assert result["count"] > 1 and result["trained_on"] <= result["sentences"] and result["intervals"]
        assert all(low - 1e-9 <= result[name] <= high + 1e-9 for name, (low, high) in result["intervals"].items())
    assert results["mr"]["accuracy"] > 0.9 and results["mr"]["count"] == 49 and results["mrpc"]["count"] == 40
    assert results["stsb"]["subset"] == "40 of the set's 1,379 items"
    assert results["sst-analysis"]["negated_positive_change"] < -0.3


def test_figures_are_those_of_encode(everything):
    results, model, rows = everything[0]["evaluations"], semcomp.load("starter"), pairs(1)
    expected = spearmanr([4 * same + len(a) / 30 for a, _, same in rows], cosines(model, rows).round(6))[0]
    assert results["stsb"]["spearman"] == pytest.approx(expected, abs=1e-3)
    expected = average_precision_score([same for *_, same in pairs(5)], cosines(model, pairs(5)))
    assert results["paws"]["average_precision"] == pytest.approx(expected)


@pytest.mark.slow
def test_one_worker_and_two_give_the_same_scores(cli, ray_cluster, everything, monkeypatch):
    monkeypatch.setattr(suite, "PART_TEXTS", 16)
    command = ["evaluate", "starter", "--on", "stsb,sick-entailment", "--ray", "--workers"]
    one, two = (cli.json(*command, workers)["evaluations"] for workers in (1, min(2, ray_cluster.room())))
    assert one == two and one["stsb"]["spearman"] == pytest.approx(everything[0]["evaluations"]["stsb"]["spearman"])


def test_each_distinct_sentence_is_encoded_once(cli, monkeypatch):
    asked, encode = [], Model.encode_tokens
    monkeypatch.setattr(Model, "encode_tokens", lambda self, texts: asked.extend(texts) or encode(self, texts))
    cli.json("evaluate", "starter", "--on", "stsb", "--on", "sick")
    assert len(asked) == len({text for row in pairs(1) + pairs(2) for text in row[:2]})


def test_two_models_get_a_paired_test(cli, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    result = cli.json("evaluate", "starter", "--on", "stsb", "--split", "dev", "--against", run)
    test = result["against"]["spearman"]
    assert test["difference"] == result["spearman"] - test["value"] != 0 and 0 < test["p_value"] <= 1
    assert (run / "evaluations/stsb.dev.json").is_file()
    assert "+0.0000, p = 1.000" in cli("evaluate", run, "--on", "paws", "--against", run).stdout


def test_it_says_how_many_sentences_the_model_learned_from(cli, trained, tmp_path):
    (table := tmp_path / "t.csv").write_text(write_table(table, 3000).read_text().upper())
    run = shutil.copytree(trained, tmp_path / "run")
    result = cli.json("evaluate", run, "--on", "labelled", "--source", table, "--set", "corpus.folds=2")
    assert 0.7 * result["sentences"] < result["trained_on"] < result["sentences"] and result["count"] == 3000


def test_a_models_trees_are_compared_with_the_treebanks_and_with_blind_ones(cli, cluster, tmp_path):
    tiny_model(cluster, "sst/balanced-tree-lstm", tmp_path)
    (folder := tmp_path / "two").mkdir()
    (folder / "test.txt").write_text(
        "(2 (2 (2 (2 a) (2 b)) (2 c)) (2 d))\n(2 (2 (2 a) (2 b)) (2 (2 c) (2 (2 d) (2 e))))\n"
    )
    result = cli.json("evaluate", tmp_path / "start", "--on", "sst-trees", "--source", folder)
    # Its spans are ab and cd; then ab, abc and de.
    assert [result[f"{name}_f1"] for name in ("treebank", "left", "right")] == [3 / 5, 3 / 5, 2 / 5]
    assert (result["baselines"]["left-branching"], result["baselines"]["right-branching"]) == (3 / 5, 2 / 5)


def test_a_baseline_is_probed_and_its_training_text_is_unknown(cli, transformer):
    result = cli.json("evaluate", transformer[0], "--on", "sst")
    assert result["trained_on"] is None and result["count"] == 40 and "accuracy" in result
    assert "five labels" in cli.refusal("evaluate", transformer[0], "--on", "sentiment")


def test_pairs_as_people_save_them(cli, tmp_path):
    rows = [(a, b, same + len(a) / 8) for a, b, same in pairs(3)]
    lines = ["My ratings", "", "Sentence1;SENTENCE2;Score", *(f"{a};{b};{s:.2f}".replace(".", ",") for a, b, s in rows)]
    (tmp_path / "t.csv").write_text("\r\n".join([*lines, ";;", "a;;1", "a;b;"]), encoding="utf-8-sig")
    result = cli.json("evaluate", "starter", "--on", "scored-pairs", "--source", tmp_path / "t.csv")
    expected = spearmanr([round(row[2], 2) for row in rows], cosines(semcomp.load("starter"), rows).round(6))[0]
    assert result["spearman"] == pytest.approx(expected, abs=1e-3) and result["count"] == 40
    assert result["dropped"] == {"no score": 1, "blank text": 1}


def test_labelled_pairs_keep_their_splits(cli, tmp_path):
    rows = [
        f"{a}\t{b}\t{('No', 'yes')[same]}\t{'test' if i % 4 else 'Train'}"
        for i, (a, b, same) in enumerate(pairs(3, 400))
    ]
    (table := tmp_path / "t.tsv").write_text("\n".join(["p\th\tlabel\tsplit", *rows, "a\tb\t-\ttest"]))
    command = ["evaluate", "starter", "--on", "labelled-pairs", "--source", table]
    assert "corpus.first" in cli.refusal(*command)
    result = cli.json(*command, "--set", "corpus.first=p", "--set", "corpus.second=h")
    trained = {row[:2] for row in pairs(3, 400)[::4]}
    copies = sum(row[:2] in trained for i, row in enumerate(pairs(3, 400)) if i % 4)
    assert result["accuracy"] > 0.9 and result["count"] == 300 - copies
    assert result["dropped"] == {"no label": 1, "a copy of a row that the probe learns from": copies}


@pytest.mark.parametrize(("value", "cause"), [(0, "same vector"), (np.nan, "NaN")])
def test_a_broken_model_gets_a_message_and_no_score(cli, tmp_path, value, cause):
    with torch.no_grad():
        for weight in (model := semcomp.load("starter")).parameters():
            weight.fill_(value)
    model.save(tmp_path / "broken")
    assert cause in cli.refusal("evaluate", tmp_path / "broken", "--on", "stsb")


def test_mistakes_end_in_one_sentence(cli, trained, sets, tmp_path):
    def refusal(on, text=None, *more, name="t.csv"):
        (tmp_path / name).write_text(text or "")
        return cli.refusal("evaluate", "starter", "--on", on, *["--source", tmp_path / name] * bool(text), *more)

    assert "did you mean 'stsb'" in refusal("sts-b")
    assert "custrev.pos" in refusal("cr")
    assert "--source" in refusal("labelled")
    assert "--split" in refusal("paws", None, "--split", "dev")
    assert "one set at a time" in refusal("similarity", None, "--source", sets)
    assert "another model" in refusal("stsb", None, "--out", trained)
    assert "line 2" in refusal("stsb", "a\tb\tc\td\t1\tx\ty\na\tb\n", name="sts-test.csv")
    assert "'high'" in refusal("scored-pairs", "sentence1,sentence2,score\na,b,high\n")
    assert "same value" in refusal("scored-pairs", "sentence1,sentence2,score\ngood,bad,1\ngood,fine,1\n")
    assert "1 labels" in refusal("labelled", "text,label\ngood,a\nbad,A\n")
    assert "50,000 rows" in refusal("labelled", "text,label\n" + "good,a\n" * 50_001)


def test_the_docs_example_joins_its_suite_as_a_plug_in(cli, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/reference/components.md").read_text(encoding="utf-8")
    page = page.partition("## A new evaluation")[2]
    (tmp_path / "opposites.py").write_text(page.partition("```python\n")[2].partition("```")[0])
    (info := tmp_path / "opposites-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: opposites\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[semcomp.evaluations]\nopposites = opposites:Opposites\n")
    (tmp_path / "opposites.tsv").write_text("good\tbad\nfunny\tdull\n")
    monkeypatch.syspath_prepend(tmp_path)
    expected = cosines(semcomp.load("starter"), [("good", "bad"), ("funny", "dull")]).mean()
    result = cli.json("evaluate", "starter", "--on", "opposites", "--source", tmp_path)
    assert result["cosine"] == pytest.approx(expected, abs=1e-5) and "opposites" in members("composition")


def test_paws_comes_out_of_its_archive(tmp_path, monkeypatch):
    with tarfile.open(archive := tmp_path / "paws.tar.gz", "w:gz") as packed:
        (member := tarfile.TarInfo("final/dev.tsv")).size = len(data := b"id\n1\ta\tb\t1\n")
        packed.addfile(member, io.BytesIO(data))
    monkeypatch.delenv("SEMCOMP_DATA")
    monkeypatch.setattr(Download, "fetch", lambda self, flag: archive)
    assert EVALUATIONS.build("paws").read().rows() == [("a", "b", 1)]


PARTS = {"semantoneg", "nevir", "sugarcrepe-pp"}
"""The copies of these may be parts of them."""


@pytest.mark.skipif(not (SHARED_DATA / "stress").is_dir(), reason="needs the sets in $SEMCOMP_DATA")
@pytest.mark.parametrize("name", sorted(set(members("all")) - {"cr", "shuffle", "sst2", "sst5"} - PARTS))
@pytest.mark.slow
def test_the_real_sets_have_their_published_sizes(name, monkeypatch):
    monkeypatch.setenv("SEMCOMP_DATA", str(SHARED_DATA))
    evaluation, rows, _ = suite.EvaluationJob.of(EVALUATIONS.build(name))
    assert len(evaluation.scored(rows)) == evaluation.whole
