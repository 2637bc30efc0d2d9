"""Several texts, with categories and numbers beside them, from a table to its predictions."""

import json

import pytest

import semcomp
from support.tickets import RARE_PLAN, ROW, tickets, trained


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data, train = tmp_path_factory.mktemp("tickets"), tickets()
    train.loc[:1, "plan"] = RARE_PLAN
    train.loc[len(train)] = None, None, "enterprise", 5, "urgent"
    train.to_csv(data / "train.csv", index=False)
    tickets(60, seed=1).to_csv(data / "test.csv", index=False)
    trained(data, out := tmp_path_factory.mktemp("run") / "run")
    return out


@pytest.fixture(scope="module")
def model(folder):
    return semcomp.load(folder)


def labels(model, rows):
    return [result["label"] for result in model.predict(rows)]


def test_each_column_counts_for_what_it_tells(folder, model):
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["test"]["accuracy"] > 0.9 > 0.6 > metrics["baselines"]["TF-IDF"]["test"]["accuracy"]
    assert metrics["choices"]["labelled_rows"] == 241
    swapped = ROW | {"title": ROW["body"], "body": ROW["title"]}
    rows = [ROW, swapped, ROW | {"plan": " Enterprise"}, ROW | {"seats": "25,000"}, ROW | {"seats": 1e12}]
    assert labels(model, rows) == ["billing", "login", "urgent", "sales", "sales"]
