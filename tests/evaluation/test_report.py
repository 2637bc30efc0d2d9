"""`semcomp report`, and the docs' table of results."""

import json
import runpy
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
    assert r"| =\<b\>odd\</b\>\|\$x\$ |" in text and "| sst/starter |  |  | 51.0 | 82.2 |" in text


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
def test_the_page(cli, runs, everything, tmp_path):
    cli.json("report", runs, everything[1], "--out", tmp_path / "r.html")
    with visited((tmp_path / "r.html").as_uri(), "report") as page:
        table = page.locator("#summary table").first
        for order in (["synthetic/tree-lstm", ODD], [ODD, "synthetic/tree-lstm"]):
            table.get_by_role("button", name="root accuracy").press("Enter")
            expect(table.locator("tbody th")).to_have_text(order)
        images = page.locator("#charts img").evaluate_all("all => all.map(one => one.naturalWidth && one.alt)")
        assert images[:3] == ["Learning curves", "Accuracy against speed", "Accuracy by phrase length"]
        assert images[3:6] == [f"Misspelt text: {kind}" for kind in ("typo", "elongation", "case")]
        assert images[6:] == ["Negation: the treebank's labels", "Negation: sst/starter"]
        assert sum(int(cell or 0) for cell in page.locator(".matrix").first.locator("td").all_inner_texts()) == 300
        expect(page.locator(".disagreement .tree")).to_have_count(6)
        expect(page.locator("b", has_text="odd")).to_have_count(0)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_docs_table_is_that_of_the_result_files():
    script = runpy.run_path(str(Path(__file__).parents[2] / "results/page.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8") and "| sst/tree-lstm |" in script["page"]()
