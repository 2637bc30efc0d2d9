"""Queries whose documents and hard negatives come as lists, and documents that come twice."""

import pandas as pd
import pytest

from semcomp import UserError
from semcomp_platform.registry import CORPORA

WRITERS = {
    "jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
    "csv": pd.DataFrame.to_csv,
}


def pairs(tmp_path, suffix, documents, negatives, **settings):
    rows = {"query": ["a fox", "an owl"], "split": ["train", "dev"], "document": documents}
    frame = pd.DataFrame(rows | {settings.get("negative", "negative"): negatives})
    WRITERS[suffix](frame, file := tmp_path / f"pairs.{suffix}")
    records = CORPORA.build({"name": "query-pairs", **settings}).records(file)
    return [(split, row["title"], row["body"], row["negative"]) for split, row in records if row["query_text"]]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("column", ["negative", "neg"])
def test_every_document_and_negative_is_trained_on_and_a_pair_is_scored_once(tmp_path, suffix, column):
    found = pairs(tmp_path, suffix, [["p", "q's"], ["r"]], [["x", "y, too", "z"], ["v", "w"]], negative=column)
    trained = [("train", "", "p", "x"), ("train", "", "q's", "y, too"), ("train", "", "p", "z")]
    assert found == [*trained, ("dev", "", "r", "v")]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_passage_may_be_an_object_with_a_title(tmp_path, suffix):
    passages = [[{"docid": "1", "title": "T", "text": text}] for text in "pq"]
    assert pairs(tmp_path, suffix, passages, [passages[1], []]) == [("train", "T", "p", "T\nq"), ("dev", "T", "q", "")]


def test_a_text_with_brackets_stays_a_text_and_a_list_of_other_things_is_refused(tmp_path):
    texts = ["[1] Smith, 2020", '{"debug": true}']
    assert [row[2] for row in pairs(tmp_path, "csv", texts, ["", ""])] == texts
    with pytest.raises(UserError, match="a list of texts"):
        pairs(tmp_path, "jsonl", [[{"id": 1}], [{"id": 2}]], ["", ""])


def test_a_copy_of_a_document_is_not_trained_on(tmp_path):
    texts = ["the fox sleeps all day", "an owl hunts at night", "RE: The fox sleeps all day!"]
    pd.DataFrame({"text": texts}).to_csv(file := tmp_path / "documents.csv")
    records = CORPORA.build("documents").records(file)
    assert [row["repeated"] for split, row in records if split == "train"] == [False, False, True]
