"""Tables by their dataset's name, from a hub on loopback."""

import json
from itertools import chain, repeat
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from semcomp import UserError
from semcomp_platform.data.sources.hub_datasets import downloaded_dataset
from support.tables import write_folder, write_rows

RUN = ["run", "table/average", "--out", "run", "--set=words.size=4"]
CARD = """---
configs:
- config_name: small
  data_files:
  - {split: train, path: a/*}
  - {split: test, path: b/held-out.parquet}
- config_name: large
  data_files: b/*
---
# Reviews
"""


def test_a_run_records_its_commit_and_resumes_from_it(cli, hub, tmp_path):
    folder = write_folder(tmp_path / "a", "data/train-0.parquet data/test-0.parquet raw.csv", names=["neg", "pos"])
    pinned = f"hf:ann/reviews@{hub.push('ann/reviews', folder)}"
    assert cli.json(*RUN, "--source=hf:ann/reviews", "--set=train.max_steps=1")["test"]["count"] == 20
    assert json.loads((tmp_path / "run/run.json").read_text())["recipe"]["source"] == pinned
    assert pinned in (tmp_path / "run/model/README.md").read_text()
    assert not any("raw.csv" in path for path in hub.asked)

    write_rows(folder / "data/test-0.parquet", (0, 1) * 4, ["neg", "pos"])
    hub.push("ann/reviews", folder)
    assert cli.json("evaluate", "run", "--source=hf:ann/reviews")["count"] == 8
    assert cli.json("evaluate", "starter", "--on=labelled", "--source=hf:ann/reviews")["count"] == 8
    assert cli.json("embed", "starter", "hf:ann/reviews", "vectors")["rows"] == 28
    hub.asked.clear()
    assert cli.json(*RUN, "--source=hf:ann/reviews", "--set=train.max_steps=2", "--resume")["test"]["count"] == 20
    assert len(cli.json("predict", "run", "--source", pinned)["predictions"]) == 40 and not hub.asked


def test_a_config_is_a_folder_and_only_it_is_downloaded(cli, hub, tmp_path, monkeypatch):
    hub.push("ann/many", write_folder(tmp_path / "a", "en/train/0.parquet en/test/0.parquet fr/train/0.parquet"))
    assert "several configs, each with a train split (en, fr)" in cli.refusal(
        "prepare", "table", "--source=hf:ann/many"
    )
    assert "no config 'de' (it has en, fr)" in cli.refusal("prepare", "table", "--source=hf:ann/many/de")
    assert cli.json("prepare", "table", "--source=hf:ann/many/en@main")["rows"]["test"] == 20
    assert not any("fr/" in path for path in hub.asked)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert cli.json("prepare", "table", "--source=hf:ann/many/en")["rows"]["test"] == 20
    assert "HF_HUB_OFFLINE" in cli("prepare", "table", "--source=hf:ann/many/fr").stderr


def test_the_card_says_which_files_are_a_configs_splits(cli, hub, tmp_path):
    (write_folder(tmp_path / "a", "a/0.parquet a/1.parquet b/held-out.parquet") / "README.md").write_text(CARD)
    hub.push("ann/carded", tmp_path / "a")
    assert "several configs (small, large)" in cli.refusal("prepare", "table", "--source=hf:ann/carded")
    rows = cli.json("prepare", "table", "--source=hf:ann/carded/small")["rows"]
    assert rows["test"] == 20 and sum(rows.values()) == 60
    assert sum(cli.json("prepare", "table", "--source=hf:ann/carded/large")["rows"].values()) == 20


@pytest.mark.parametrize(
    ("name", "cause"),
    [("ann/none", "no repository"), ("ann/raw@v9", "no revision v9"), ("ann/raw", "hf:ann/raw@refs/convert/parquet")],
)
def test_a_message_names_the_cause(cli, hub, tmp_path, name, cause):
    hub.push("ann/raw", write_folder(tmp_path / "a", "train.csv"))
    assert cause in cli.refusal("prepare", "table", f"--source=hf:{name}")


def test_a_gated_dataset_is_named_so(hub, tmp_path):
    hub.push("ann/terms", write_folder(tmp_path / "a", "train.parquet"))
    hub.gated.add("ann/terms")
    with pytest.raises(UserError, match=r"ann/terms is gated; accept its terms .* HF_TOKEN"):
        downloaded_dataset("hf:ann/terms")


@pytest.mark.parametrize("whole_ones", [0, 1])
@pytest.mark.parametrize(
    ("answer", "cause"),
    [((200, b"[{", {"Content-Length": 99}), "broke off"), ((200, b"[{"), "broke off"), ((503,), "HTTP 503")],
)
def test_a_listing_that_fails_is_named_and_the_next_try_is_whole(
    cli, hub, monkeypatch, tmp_path, whole_ones, answer, cause
):
    """The client lists the files once for the card, and again for the tables."""
    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=lambda seconds: None))
    hub.push("ann/cut", write_folder(tmp_path / "a", "train.parquet test.parquet"))
    hub.listings = chain([None] * whole_ones, repeat(answer))
    with pytest.raises(UserError, match=cause):
        downloaded_dataset("hf:ann/cut")
    hub.listings = iter(())
    assert len(list(downloaded_dataset("hf:ann/cut").iterdir())) == 2


def test_a_part_of_a_split_is_read_only_by_its_name(cli, hub, tmp_path):
    hub.push("ann/big", write_folder(tmp_path / "a", "default/partial-train/0.parquet default/test/0.parquet"))
    refusal = cli.refusal("prepare", "table", "--source=hf:ann/big")
    assert "only the first part of a split, in default/partial-train" in refusal
    assert not any(path.endswith(".parquet") for path in hub.asked)
    assert sum(cli.json("prepare", "table", "--source", refusal.split()[-1].rstrip("."))["rows"].values()) == 20
