"""`semcomp report`, and the docs' table of results."""

import importlib
import json
import re
import shutil
from pathlib import Path
from statistics import fmean, stdev

import polars as pl
import pytest
import torch
from playwright.sync_api import expect

import semcomp
from support.browser import visited
from support.needs import needs

ODD = "=<b>odd</b>|$x$"


@pytest.fixture(scope="module")
def runs(cli, trained, tmp_path_factory):
    """A run, and three seeds of a worse model with an awkward title."""
    folder = tmp_path_factory.mktemp("runs")
    shutil.copytree(trained, folder / "a")
    for seed in range(3):
        model = semcomp.load(trained)
        model.about |= {"title": ODD, "training": model.about["training"] | {"seed": seed}}
        with torch.no_grad():
            model.task.output.bias[seed] += 8
        model.save(folder / f"b{seed}/model")
        cli.json("evaluate", folder / f"b{seed}", "--out", folder / f"b{seed}")
    return folder


def test_seeds_are_averaged_and_tested_against_the_first_model(cli, runs, tmp_path):
    cli.json("report", runs, "--out", tmp_path / "r.csv")
    first, second = pl.read_csv(tmp_path / "r.csv").filter(metric="root_accuracy").to_dicts()
    seeds = [json.loads(file.read_text())["metrics"]["root_accuracy"] for file in runs.glob("b*/evaluations/*")]
    assert first["mean"] == pytest.approx(json.loads((runs / "a/metrics.json").read_text())["test"]["root_accuracy"])
    assert (second["mean"], second["spread"]) == pytest.approx((fmean(seeds), stdev(seeds)), abs=1e-6)
    assert second["model"] == f"'{ODD}" and second["seeds"] == 3 and second["low"] < second["mean"] < second["high"]
    assert second["against"] == "synthetic/tree-lstm" and second["difference"] < 0 and second["p_value"] < 0.05


def test_markdown_keeps_text_as_text_and_a_users_file_is_not_replaced(cli, runs, tmp_path):
    (tmp_path / "r.csv").write_text("mine")
    assert len(cli.json("report", runs / "b0", "starter", "--out", tmp_path / "r.html")["files"]) == 2
    assert (tmp_path / "r.csv").read_text() == "mine"
    text = (tmp_path / "r.md").read_text()
    assert r"| =\<b\>odd\</b\>\|\$x\$ |" in text and "| starter |  |  | 51.0 | 82.2 |" in text
    assert "No two of these models were scored on the same items" in text.splitlines()[2]


def test_the_report_opens_with_the_best_model_and_marks_better_by_each_metrics_direction(cli, runs, tmp_path):
    mine = shutil.copytree(runs / "a", tmp_path / "mine")
    figures = cli.json("report", runs / "b0", runs / "b1", mine, "--out", tmp_path / "r.md")["figures"]
    own = {one["metric"]: one for one in figures if one["label"] == "mine"}
    assert own["loss"]["difference"] < 0 < own["root_accuracy"]["difference"]
    assert own["loss"]["better"] and own["root_accuracy"]["better"] and own["loss"]["model"] == "synthetic/tree-lstm"
    text = (tmp_path / "r.md").read_text()
    assert "mine is best" in text.splitlines()[2] and "more than chance" in text.splitlines()[2]
    assert "| mine | ▲ " in text and "(reference) |" in text and "▼ " not in text.partition("## ")[2]
    assert "| recipe | " in text and "encoder.size" not in text and "### The worst rows" in text


def test_a_small_lead_is_said_to_be_within_chance(cli, runs, tmp_path):
    for name in ("first", "second"):
        shutil.copytree(runs / "b0", tmp_path / name)
    model = semcomp.load(tmp_path / "second")
    model.about |= {"title": "mine", "training": model.about["training"] | {"epochs": 99}}
    model.save(tmp_path / "second/model")
    cli.json("evaluate", tmp_path / "second", "--out", tmp_path / "second")
    result = json.loads((file := tmp_path / "second/evaluations/synthetic.json").read_text())
    result["metrics"]["root_accuracy"] += 0.003
    file.write_text(json.dumps(result))
    cli.json("report", tmp_path / "first", tmp_path / "second", "--out", tmp_path / "r.md")
    text = (tmp_path / "r.md").read_text()
    assert "mine leads" in text.splitlines()[2] and "may be chance" in text.splitlines()[2]
    assert "| train.epochs | " in text and "seed variance" in text


def test_results_of_an_older_model_are_left_out_and_mistakes_are_named(cli, runs, tmp_path):
    run, out = shutil.copytree(runs / "b0", tmp_path / "run"), ["--out", tmp_path / "r.md"]
    semcomp.load("starter").save(run / "model")
    assert "has changed since synthetic" in cli("report", run, *out).stderr
    assert "synthetic" not in (tmp_path / "r.md").read_text()
    assert "no finished run" in cli.refusal("report", tmp_path / "absent", *out)
    assert ".html" in cli.refusal("report", run, "--out", tmp_path / "r.pdf")
    (run / "evaluations/synthetic.json").write_text('{"format_version": 1}')
    assert "synthetic.json" in cli.refusal("report", run, *out)


@needs("chromium")
@pytest.mark.slow
def test_the_page(cli, runs, everything, tmp_path):
    cli.json("report", runs, everything[1], "--out", tmp_path / "r.html")
    with visited((tmp_path / "r.html").as_uri(), "report") as page:
        expect(page.locator("#conclusion")).to_contain_text("a is best")
        expect(page.locator("#summary .mark").first).to_have_attribute("title", re.compile("worse than a,"))
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollHeight") < 5000
        for part in page.locator(".part > summary").all():
            part.click()
        expect(page.locator("#figures")).to_contain_text(re.compile(r"Texts seen in training.*\d of \d", re.DOTALL))
        table = page.locator("#summary table").first
        for order in (["a reference", ODD], [ODD, "a reference"]):
            table.get_by_role("button", name="root accuracy").press("Enter")
            expect(table.locator("tbody th")).to_have_text(order)
        images = page.locator("#charts img").evaluate_all("all => all.map(one => one.naturalWidth && one.alt)")
        assert images[:3] == ["Learning curves", "Accuracy against speed", "Accuracy by phrase length"]
        assert images[3:6] == [f"Misspelt text: {kind}" for kind in ("typo", "elongation", "case")]
        assert images[6:] == ["Negation: the treebank's labels", "Negation: starter"]
        assert sum(int(cell) for cell in page.locator(".matrix").first.locator("td[style]").all_inner_texts()) == 300
        expect(page.locator(".disagreement .tree")).to_have_count(6)
        expect(page.locator("b", has_text="odd")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.fixture
def scripts(monkeypatch):
    """Imports a script of results/."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "results")
    return importlib.import_module


def test_the_docs_tables_are_those_of_the_result_files(scripts):
    pages = scripts("page").pages()
    assert {file.name: file.read_text(encoding="utf-8") for file in pages} == {file.name: pages[file] for file in pages}
    assert sum(text.count("| sst/rntn | ") for text in pages.values()) == 4


def test_a_rerun_scores_each_seed_on_the_sets_that_its_result_has(scripts, tmp_path):
    figures = [["treebank", 3], ["craft", 1], ["sst-trees", 3], ["stsb", 1], ["sick-task", 3]]
    kept = {"data": {"corpus": "treebank"}, "columns": ["evaluation", "seeds"], "figures": figures}
    sets_of, file = scripts("add").sets_of, tmp_path / "result.json"
    assert sets_of(file, 0) == []
    file.write_text(json.dumps(kept))
    assert [sets_of(file, seed) for seed in (0, 2, 3)] == [["craft", "sst-trees", "stsb"], ["sst-trees"], []]


def test_a_results_file_is_named_by_its_recipe_and_preset(scripts, trained, tmp_path, monkeypatch):
    add = scripts("add")
    monkeypatch.setattr(add, "HERE", tmp_path), monkeypatch.setattr(scripts("records"), "HERE", tmp_path)
    (run := shutil.copytree(trained, tmp_path / "run")).joinpath("done.json").write_text('{"trained": "abc"}')
    for preset in (None, "paper"):
        add.record("synthetic/tree-lstm", [run], preset)
    assert {file.stem for file in tmp_path.glob("*.json")} == {f"synthetic.tree-lstm{end}" for end in ("", ".paper")}

    findings, claims = scripts("findings"), scripts("claims")
    monkeypatch.setattr(findings, "HERE", tmp_path)
    names, measure = ("synthetic/tree-lstm", "synthetic/tree-lstm paper"), claims.on("synthetic", "root_accuracy")
    assert "+0.0 (+0.0 to +0.0)¹ | Cannot tell" in findings.row(claims.Claim("same", "", *names, measure))
    assert "**Holds**" in findings.row(claims.Claim("positive", "", names[0], None, measure))
