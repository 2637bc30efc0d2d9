"""Scoring search."""

import gzip
import json
import math

import numpy as np
import pytest

from semcomp import UserError
from semcomp.features.bm25 import BM25
from semcomp_platform import embed, evaluate, index, report, search
from semcomp_platform.data.sources.catalog import catalog
from semcomp_platform.evaluations import members
from semcomp_platform.evaluations.retrieval import trec_scores
from semcomp_platform.registry import EVALUATIONS
from support.samples import SHARED_DATA
from support.search import documents, write_beir, write_query_pairs, write_rows


def measures(ranking, grades):
    """By their definitions, with a grade as the gain."""
    gains, relevant = [max(grades.get(key, 0), 0) for key in ranking], sum(grade > 0 for grade in grades.values())
    dcg, ideal = (
        sum(gain / math.log2(rank) for rank, gain in enumerate(own[:10], 2))
        for own in (gains, sorted(grades.values(), reverse=True))
    )
    found = {f"recall_at_{top}": np.count_nonzero(gains[:top]) / relevant for top in (10, 100)}
    first = next((1 / rank for rank, gain in enumerate(gains[:10], 1) if gain), 0)
    return {"ndcg_at_10": dcg / ideal, **found, "mrr_at_10": first}


@pytest.fixture
def beir(tmp_path):
    return write_beir(tmp_path / "beir")


def test_trec_evals_measures_are_the_ones_that_their_names_say():
    random = np.random.default_rng(0)
    grades = [{str(key): int(random.integers(4)) for key in random.choice(150, 20)} for _ in range(30)]
    rankings = [list(map(str, random.permutation(150)[:length])) for length in [0, 3, *[100] * 28]]
    found = trec_scores(grades, rankings)
    for place, own in enumerate(zip(rankings, grades, strict=True)):
        assert {name: values[place] for name, values in found.items()} == pytest.approx(measures(*own))


def test_the_scores_are_those_of_what_a_user_would_find(adapted, beir, tmp_path):
    scores, rows = evaluate(adapted, "retrieval", source=beir, out=tmp_path / "results"), documents()
    queries = [row["query"] for row in rows[1::3]]
    grades = [{rows[index]["id"]: 2, rows[index ^ 1]["id"]: 1} for index in range(1, 60, 3)]
    embed(adapted, rows, tmp_path / "vectors", passages=True)
    index(rows, tmp_path / "index", model=adapted)
    rankings = {
        name: [[hit["columns"]["id"] for hit in hits] for hits in search(tmp_path / folder, queries, top=100)]
        for name, folder in (("", "vectors"), ("fused_", "index"))
    }
    keywords = BM25(f"{row['title']} {row['text']}" for row in rows).scores(queries)
    rankings["bm25_"] = [[rows[i]["id"] for i in np.argsort(-own, kind="stable") if own[i]] for own in keywords]
    for prefix, ranked in rankings.items():
        each = [measures(*own) for own in zip(ranked, grades, strict=True)]
        for name in each[0]:
            assert scores[prefix + name] == pytest.approx(np.mean([own[name] for own in each]))
    low, high = scores["intervals"]["ndcg_at_10"]
    assert scores["count"] == 20 and low < scores["ndcg_at_10"] < high
    assert scores["ndcg_at_10"] > scores["bm25_ndcg_at_10"]
    assert evaluate(tmp_path / "index", source=beir)["fused_ndcg_at_10"] == scores["fused_ndcg_at_10"]


def test_an_index_of_files_is_judged_by_their_paths_and_a_file_counts_once(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("kettle", "violin", "ladder"):
        (tmp_path / f"docs/{name}.md").write_text("".join(f"# {name} {n}\n\nOf the {name}.\n\n" for n in range(9)))
    index(tmp_path / "docs", folder := tmp_path / "index", model="starter-embed")
    (tmp_path / "asked.csv").write_text("query,document\nkettle,kettle.md\nviolin ladder violin,ladder.md\n")
    scores = evaluate(folder, "retrieval", source=tmp_path / "asked.csv", against=folder)
    assert scores["fused_mrr_at_10"] == 0.75 and scores["against"]["fused_ndcg_at_10"]["difference"] == 0


def test_beirs_files_may_be_saved_in_other_ways(beir, tmp_path):
    expected = evaluate("starter-embed", "retrieval", source=beir)["fused_ndcg_at_10"]
    write_rows(beir / "Corpus.csv", documents(), _id="id", Title="title", Text="text")
    (beir / "queries.jsonl.gz").write_bytes(gzip.compress((beir / "queries.jsonl").read_bytes()))
    (beir / "qrels/Test.csv").write_text((beir / "qrels/test.tsv").read_text().replace("\t", ";") + "\n;;\n")
    for name in ("corpus.jsonl", "queries.jsonl", "qrels/test.tsv"):
        (beir / name).unlink()
    assert evaluate("starter-embed", "retrieval", source=tmp_path)["fused_ndcg_at_10"] == expected


def test_a_query_that_is_in_the_corpus_does_not_find_itself(beir):
    with (beir / "corpus.jsonl").open("a") as stream:
        stream.write(json.dumps({"_id": "1", "text": documents()[1]["query"]}) + "\n")
    before = evaluate("starter-embed", "retrieval", source=beir)["mrr_at_10"]
    (beir / "corpus.jsonl").write_text((beir / "corpus.jsonl").read_text().replace('"_id": "1"', '"_id": "other"'))
    assert evaluate("starter-embed", "retrieval", source=beir)["mrr_at_10"] < before


def test_a_table_is_scored_whole_unless_it_has_splits(adapted, tmp_path):
    table = write_query_pairs(tmp_path / "pairs.csv")
    scores = evaluate("starter-embed", "retrieval", source=table, against=adapted)
    assert scores["count"] == 60 and scores["against"]["ndcg_at_10"]["difference"] < 0
    assert scores["against"]["bm25_ndcg_at_10"]["difference"] == 0
    assert evaluate("starter-embed", "retrieval", source=table, split="dev")["count"] == 6
    rows = [row | {"split": "test" if index < 9 else "train"} for index, row in enumerate(documents())]
    rows[0]["text"] = rows[1]["query"] = ""
    table = write_rows(tmp_path / "split.csv", rows, query="query", document="text", split="split")
    scores = evaluate("starter-embed", "retrieval", source=table)
    assert scores["count"] == 7 and scores["dropped"] == {"blank document": 1, "blank text": 1}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("corpus.jsonl", "kettle-repair", "kettle-clean", "'kettle-clean' twice"),
        ("corpus.jsonl", '"_id": "', '"_id": "x', "No judged document"),
        ("queries.jsonl", '"_id": "', '"_id": "x', "No query-id"),
        ("qrels/test.tsv", "\t2\n", "\thigh\n", "the score 'high'"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n", "", "no column 'query-id'"),
    ],
)
def test_files_that_do_not_fit_are_refused(beir, file, old, new, message):
    (beir / file).write_text((beir / file).read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        evaluate("starter-embed", "retrieval", source=beir)


def test_too_many_documents_are_refused_before_any_is_embedded(cli, beir, monkeypatch):
    monkeypatch.setattr("semcomp.search.index.MAX_VECTORS", 59)
    result = cli("evaluate", "starter-embed", "--on=retrieval", "--source", beir)
    assert result.exit_code == 2 and "over 59 documents" in result.stderr and "Embedding" not in result.stderr


def test_the_suite_finds_the_sets_that_are_at_hand(cli, tmp_path, monkeypatch):
    write_beir(tmp_path / "scifact")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path))
    monkeypatch.setitem(catalog(), "nfcorpus", catalog()["nfcorpus"].model_copy(update={"files": {}}))
    done = cli.json("evaluate", "starter-embed", "--on=search", "--split=dev")
    assert done["evaluations"]["scifact.dev"]["count"] == 40 and "$SEMCOMP_DATA/nfcorpus" in done["skipped"]["nfcorpus"]
    assert "20 of the set's 300" in cli.json("evaluate", "starter-embed", "--on=scifact")["subset"]
    assert not set(members("search")) & set(members("all"))


@pytest.mark.skipif(not (SHARED_DATA / "scifact").is_dir(), reason="needs SciFact and NFCorpus in $SEMCOMP_DATA")
@pytest.mark.parametrize(("name", "count"), [("scifact", 5183), ("nfcorpus", 3633)])
@pytest.mark.slow
def test_the_real_sets_have_their_published_sizes(name, count):
    evaluation = EVALUATIONS.build(name, SHARED_DATA / name)
    assert (len(evaluation.read()), sum(1 for _ in evaluation.documents())) == (evaluation.whole, count)


def test_a_report_shows_the_worst_queries(beir, tmp_path):
    scores = evaluate("starter-embed", "retrieval", source=beir, out=tmp_path / "scored")
    (file,) = (tmp_path / "scored/evaluations").iterdir()
    worst = json.loads(file.read_text())["details"]["worst_queries"]
    assert [one["ndcg"] for one in worst] == sorted(one["ndcg"] for one in worst)
    assert sum(1 - one["ndcg"] for one in worst) == pytest.approx(20 * (1 - scores["ndcg_at_10"]))
    report(tmp_path / "scored", tmp_path / "r.html")
    for text in ((tmp_path / name).read_text() for name in ("r.html", "r.md")):
        assert worst[0]["text"] in text.partition("Worst queries")[2] and "starter-embed gets" in text
