"""What happens between an index's candidates and its hits."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from semcomp.inference.reranking import Relevance
from semcomp.model import Model
from semcomp.registry import TASKS
from semcomp.search import Index
from semcomp.search.ranking import typos
from semcomp.search.ranking.keywords import IndexTerms, Keywords, matches
from semcomp.search.ranking.reranking import reordered, rerank_text
from semcomp.search.ranking.verbatim import exact_words
from semcomp.search.stored import manifest
from support.indexes import build, ids
from support.search import documents
from support.untrained import untrained

CODES = ["_pool_size", "pool.size", "E4021", "getValues", "CVE-2021-44228", "3.11.4", "generously"]
ROWS = [
    *({name: row[name] for name in ("id", "title", "text")} for row in documents()),
    {
        "id": "parts",
        "text": "The pool size is pool_size, E40210 or getValue in 3.11.40: a generous CVE of 2021, 44228.",
    },
    *({"id": code, "text": f"Bread rises slowly in a cold kitchen, and {code} is said to help."} for code in CODES),
]


@pytest.fixture(scope="module")
def index(adapted, tmp_path_factory):
    return Index(build(tmp_path_factory.mktemp("ranking") / "index", ROWS, adapted))


def test_bm25_is_lucenes():
    asked = Keywords(["a", "b", "absent"], np.array([1, 0.5, 1]), np.array([1, 4, 0]))
    found = matches(asked, pa.chunked_array([["x a a"], ["b", "y z"]]), 10, 2)
    first, second = (math.log(1 + (10 - count + 0.5) / (count + 0.5)) for count in (1, 4))
    assert found["bm25"] == pytest.approx([first * 2 / (2 + 1.2 * 1.375), second / 2 / (1 + 1.2 * 0.625), 0])
    assert found["covered"].sum() < 0.6


def test_a_code_is_a_term_and_a_hyphenated_word_is_not():
    terms = {term for term, _ in IndexTerms({"en": 1})("See os.path.join(), KB-77 and well-known cases, e.g. this.")}
    assert {term for term in terms if not term.isalnum()} == {"os.path.join", "kb-77"}


@pytest.mark.parametrize("code", CODES)
def test_the_one_passage_with_an_identifier_or_a_word_is_first(index, code):
    assert ids(index.search(code, 1)) == [code]
    if code != "generously":
        assert ids(index.search(f"can I repair a violin with {code}?", 1)) == [code]


def test_what_counts_as_an_identifier():
    assert exact_words("in 1999 the 21st took 0.25 of max_size, (getValue) and 80331's") == [
        "max_size",
        "getValue",
        "80331",
    ]
    assert exact_words("如何使用read_csv函数") == ["read_csv"] and exact_words("kettle?") == ["kettle"]
    assert exact_words("C#") == []


def test_a_typo_is_mended_and_told(index):
    hit = index.search("repiar a voilin", 1)[0]
    assert (hit["columns"]["id"], hit["corrected"]) == ("violin-repair", {"repiar": "repair", "voilin": "violin"})
    assert not any("corrected" in hit for hit in index.search("voilin", 60, where={"id": "kettle-clean"}))


def test_a_real_word_and_an_identifier_are_left_as_they_are(index):
    for query in ("settle", "kettles", "zaint", "E4022", "LADDR", "my.laddr", "laddr_2"):
        assert not any("corrected" in hit for hit in index.search(query, 60)), query
    assert typos.suspects("Voilin, (kettel) or self.kettel --kettel") == ["Voilin", "kettel"]


def test_a_new_document_is_found_by_a_word_that_the_model_and_the_statistics_lack(adapted, tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "SMALL", 0)
    index = Index(build(tmp_path / "index", ROWS, adapted))
    index.add([{"id": f"new-{n}", "text": f"Drink water on day {n}, says the zorvax."} for n in range(2)])
    assert index.manifest.backlog.writes
    hits = index.search("zorvax", 2)
    assert sorted(ids(hits)) == ["new-0", "new-1"] and "corrected" not in hits[0]


@pytest.mark.parametrize("size", [3, len(ROWS)])
def test_relevance_tells_when_nothing_answers(index, tmp_path, size):
    searched = index if size > 3 else Index(build(tmp_path / "small", ROWS[:50:20]))
    good = [hit["relevance"] for hit in searched.search("How do I clean a kettle?")]
    assert good == sorted(good, reverse=True) and 1 >= good[0] > 0.5
    for query in ("Who won the election in Peru?", "qwxz vbnk", "the"):
        assert 0 <= searched.search(query)[0]["relevance"] < 0.5, query


def test_without_keywords_the_order_is_the_cosines(index):
    hits = index.search("E4021 violin", bm25=False)
    assert [hit["score"] for hit in hits] == sorted((hit["cosine"] for hit in hits), reverse=True)


def test_both_scores_decide_a_reranked_order():
    hits = [{"row": row, "score": score, "relevance": 0.5} for row, score in enumerate([1.0, 0.9, 0.0])]
    found = reordered(hits, Relevance(np.array([-5.0, 5, -4]), np.array([0.1, 0.9, 0.2])))
    assert [(hit["row"], hit["score"], hit["rerank"]) for hit in found] == [(1, 0.9, 0.9), (0, 1, 0.1), (2, 0, 0.2)]


def test_a_model_of_pairs_reranks_by_its_own_verdicts(index):
    single = untrained()
    model = Model(
        replace(single.config, task=TASKS.complete("classify-pairs"), labels=["0", "1"]), single.backbone.words, None
    )
    plain = {hit["columns"]["id"]: hit for hit in index.search("good kettle", 30)}
    hits = index.search("good kettle", 30, rerank=model)
    verdicts = model.predict([("good kettle", rerank_text(hit)) for hit in hits])
    assert [hit["rerank"] for hit in hits] == pytest.approx([one["probabilities"]["1"] for one in verdicts], abs=1e-5)
    assert ids(hits) != list(plain) and all(hit["score"] == plain[hit["columns"]["id"]]["score"] for hit in hits)
    assert ids(index.search("good kettle", 3, rerank=model)) == ids(hits)[:3]


@pytest.mark.slow
def test_a_cross_encoder_reranks(index, tmp_path):
    from support.transformer import save_cross_encoder

    theirs = save_cross_encoder(tmp_path / "model")
    hits = index.search("good kettle", 5, rerank=tmp_path / "model")
    scores = theirs.predict([("good kettle", rerank_text(hit)) for hit in hits])
    assert [hit["rerank"] for hit in hits] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("query", ["?!", "🎻", "'s", "x" * 300, "(.*[", "提琴"])
def test_a_query_with_no_known_term_gets_hits_of_no_relevance(index, query):
    assert all(math.isfinite(hit["score"]) and hit["relevance"] < 0.5 for hit in index.search(query, 3))
    assert index.search(query, where={"id": "none"}) == []
