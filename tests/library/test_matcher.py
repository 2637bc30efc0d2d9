"""A matcher's compiled form against its PyTorch form, and what users get from either."""

import pickle
from copy import deepcopy
from random import Random

import numpy as np
import polars as pl
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.inference.abstention.coverage import Coverage
from semcomp.inference.matching.excerpts import excerpts
from semcomp.inference.reranking import UNREAD, Relevance, relevance
from semcomp.search.ranking.reranking import Reranker, reordered
from semcomp.sentences import Sentences
from semcomp_platform import evaluate
from support.command import Command
from support.pairs import BAD, GOOD
from support.servers import in_process
from support.untrained import untrained

WORDS = [*GOOD, *BAD, "not", "don't", "3", "three", "May", ",", "zzyzx"]
PAIR = ("The film is not good.", "A dull film")
FOREIGN, LONG = "这部电影一点也不好看", "good film " * 300


def texts_of(*lengths):
    return [" ".join(Random(place).choices(WORDS, k=length)) for place, length in enumerate(lengths)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """No width is a multiple of a register's."""
    encoder = {"name": "word-match", "size": 5, "bound": 7, "keys": 3, "scaled": 11, "compared": 13}
    model = untrained(encoder, {"name": "wordpiece", "size": 19}, "basic", task={"name": "match", "size": 21})
    with torch.no_grad():
        for weight in model.task.parameters():
            weight *= 0.4
    model.coverage = Coverage(frozenset({"Latin"}))
    model.save(folder := tmp_path_factory.mktemp("matcher") / "model")
    return folder


@pytest.fixture(scope="module")
def fast(folder):
    return semcomp.load(folder, precision="int16")


def test_the_compiled_form_gives_what_pytorch_does(folder, fast):
    exact, texts = semcomp.load(folder), texts_of(1, 2, 5, 16, 17, 40)
    pairs = [(first, second) for first in texts for second in texts]
    for head in ("same", "relevance"):
        expected = exact.matcher.scores(pairs, head)
        assert np.ptp(expected) > 0.1
        np.testing.assert_allclose(fast.matcher.scores(pairs, head), expected, atol=2e-3)
    tokens = [fast.tokenizer(text)[0] for text in texts]
    sentences, indices = Sentences.of(tokens), np.array([[0, 2, 5, 3], [4, 2, 1, 5]])
    found, expected = (model.matcher.judge(sentences, indices, "same", True) for model in (fast, exact))
    np.testing.assert_allclose(found.alignments, expected.alignments, atol=5e-3)
    np.testing.assert_allclose(found.differences, expected.differences, atol=5e-3)


def test_a_score_depends_on_neither_the_order_of_the_texts_nor_the_other_pairs(fast):
    texts = texts_of(*range(1, 60, 3))
    pairs = [(first, second) for second in texts for first in texts]
    scores = fast.matcher.scores(pairs)
    square = scores.reshape(len(texts), -1)
    assert np.array_equal(square, square.T)
    assert [fast.predict([pair])[0]["score"] for pair in pairs[::37]] == scores[::37].tolist()
    assert fast.predict([]) == [] and fast.matcher.scores([]).shape == (0,)


def test_a_text_that_many_pairs_have_is_read_once(fast, monkeypatch):
    reader, read = fast.matcher.judge.encoder.reader, []
    states = reader.states
    monkeypatch.setattr(reader, "states", lambda *given: read.append(len(given[2]) - 1) or states(*given))
    fast.matcher.scores([("good film", text) for text in texts_of(*range(3, 13))])
    assert read == [11]


def test_the_compiled_form_follows_a_change_of_a_heads_weights(fast):
    other = pickle.loads(pickle.dumps(fast))
    before = other.matcher.scores([PAIR])
    with torch.no_grad():
        other.task.same.direct.bias += 1
    assert other.matcher.scores([PAIR]) > before == fast.matcher.scores([PAIR])


@pytest.mark.parametrize(
    "text", ["The film isn't GOOD", "  Café&amp;crème,\n soooo <b>good</b>", "İyi ﬁlm 😀 x", "“dull”  film"]
)
def test_differences_are_spans_of_the_text_as_it_was_typed(fast, text):
    model = deepcopy(fast)
    with torch.no_grad():
        model.task.same.difference.bias += 100
    (result,) = model.predict([(text, "Dull")])
    places = model.tokenizer.spans(text)
    start, stop = places[0][0], places[-1][1]
    assert result["differences"] == [{"text": text[start:stop], "start": start, "stop": stop}]
    assert result["second_differences"] == [{"text": "Dull", "start": 0, "stop": 4}]
    assert np.shape(result["alignment"]) == (1, len(result["tokens"]))


def test_only_the_marked_words_are_in_the_spans(fast):
    spans = fast.matcher._spans(fast.tokenizer("From Savings to checking, now")[0], [0, 1, 0, 1, 1, 0])
    assert [span["text"] for span in spans] == ["Savings", "checking,"]


def test_a_word_is_marked_whole(fast):
    tokens = fast.tokenizer("It isn't 3.50")[0]
    spans = fast.matcher._spans(tokens, [token in ("t", "3") for token in tokens])
    assert [span["text"] for span in spans] == ["isn't 3.50"]


@pytest.mark.parametrize(
    ("first", "second", "word"),
    [("It is safe", "It isn't safe", "isn't"), ("He does like it.", "He doesn't like it.", "doesn't")],
)
def test_texts_that_differ_have_a_word_marked(first, second, word):
    differing, same = semcomp.load("starter-match").predict([(first, second), (first, first)])
    assert [span["text"] for span in differing["differences"] + differing["second_differences"]] == [word]
    assert same["differences"] == same["second_differences"] == []


def test_it_abstains_on_what_it_cannot_read_whole(fast):
    pairs = [(LONG + "yes", LONG + "no"), PAIR, (FOREIGN, FOREIGN)]
    long, plain, foreign = fast.predict(pairs)
    assert long["score"] is foreign["score"] is None and 0 < plain["score"] < 1
    assert "over the model's limit of 512 tokens" in long["reason"] and "Han script" in foreign["reason"]
    assert np.isnan(fast.matcher.scores([*pairs, (" ", "a")])).tolist() == [True, False, True, True]
    assert not np.isnan(fast.matcher.scores([("good", LONG)], "relevance"))
    with pytest.raises(UserError, match="index 1 is blank"):
        fast.predict([PAIR, ("a", " ")])
    with pytest.raises(UserError, match="index 0 is NoneType"):
        fast.matcher.scores([("a", None)])
    with pytest.raises(UserError, match="gives no vector"):
        fast.encode(["a"])
    with pytest.raises(UserError, match="use starter-match"):
        untrained().matcher.scores([PAIR])


def test_long_texts_score_no_higher_than_the_parts_around_their_differences(fast):
    words = [f"w{number}" for number in range(200)]
    edited = [*words[:50], "not", *words[50:-1], "end"]
    parts = [[*words[40:60], *words[-11:]], [*edited[40:61], *edited[-11:]]]
    assert excerpts(words, edited) == parts and not excerpts(words, words) and not excerpts(words, words[::-1])
    whole, short = (
        fast.matcher.judge(Sentences.of(texts), np.array([[0], [1]]), "same", False).logits[0]
        for texts in ([words, edited], parts)
    )
    pairs = [PAIR, (" ".join(words), " ".join(edited))]
    assert short < whole
    assert fast.predict(pairs)[1]["score"] == fast.matcher.scores(pairs)[1] == pytest.approx(1 / (1 + np.exp(-short)))


def test_a_hit_that_it_cannot_read_keeps_its_place(fast):
    hits = [{"score": 1.0, "columns": {}, "passage": text} for text in ("good", FOREIGN, "dull", "film")]
    found = reordered(hits, Relevance(np.array([0, UNREAD, 1, 2]), np.array([0.5, 0, 0.7, 0.9])))
    assert [(hit["passage"], hit.get("rerank")) for hit in found] == [
        ("film", 0.9),
        (FOREIGN, None),
        ("dull", 0.7),
        ("good", 0.5),
    ]
    assert Reranker(fast)(FOREIGN, hits) == hits
    reranked = {hit["passage"]: hit.get("rerank") for hit in Reranker(fast)("bad film", hits)}
    assert reranked["dull"] == pytest.approx(fast.matcher.scores([("bad film", "dull")], "relevance")[0])


def test_a_matcher_moves_a_hit_only_where_it_is_sure(fast):
    hits = [{"score": score} for score in (3.0, 2.9, 1.0)]

    def order(*logits):
        judged = relevance(fast, [{"logit": logit, "score": 0.5} for logit in logits])
        return [hit["score"] for hit in reordered(hits, judged)]

    assert order(0, 0.05, 0.05) == [3.0, 2.9, 1.0]
    assert order(0, 2, 0) == [2.9, 3.0, 1.0]


def test_the_command_shows_the_differences_and_a_table_gets_them(folder, tmp_path):
    with torch.no_grad():
        (model := semcomp.load(folder)).task.same.difference.bias += 100
    model.save(tmp_path / "model")
    cli, (own,) = Command(), model.predict([PAIR])
    shown = cli("predict", tmp_path / "model", *PAIR, "\x1b[2J" + "good " * 400, "bad", FOREIGN, "a").stdout
    assert shown.startswith(f"{own['score']:.2f}  {PAIR[0]}\n      {PAIR[1]}\nDiffers in the first:  {PAIR[0]}\n")
    assert "\x1b" not in shown and max(map(len, shown.splitlines())) <= 120 and "No score, for the text is" in shown
    assert cli.json("predict", tmp_path / "model", *PAIR)["predictions"][0]["differences"] == own["differences"]
    rows = [PAIR, (LONG + "yes", LONG + "no"), ("", "a")]
    pl.DataFrame(rows, ["sentence1", "sentence2"], orient="row").write_csv(tmp_path / "pairs.csv")
    counts = cli.json("predict", tmp_path / "model", "--source", tmp_path / "pairs.csv", "--out", tmp_path / "out.csv")
    table = pl.read_csv(tmp_path / "out.csv")
    assert table["predicted_score"].to_list() == [pytest.approx(own["score"]), None, None]
    assert table["second_differences"].to_list() == [PAIR[1], None, None]
    assert "limit" in table["prediction_error"][1] and (counts["cut"], counts["declined"]) == (0, 1)


def test_a_server_predicts_by_one_head_and_reranks_by_the_other(folder):
    model, texts = semcomp.load(folder), ["dull film", FOREIGN, "a great cast", LONG]
    expected = model.matcher.scores([("good film", text) for text in texts[:3]], "relevance")
    with in_process(folder) as post:
        for pairs in ([PAIR], [PAIR, (LONG, LONG)] * 5):
            first, *rest = post("/v1/predict", input=pairs).json()["data"]
            (own,) = model.predict([PAIR])
            assert first["score"] == pytest.approx(own["score"], abs=1e-5)
            assert [first[key] for key in own if "differences" in key] == [own[key] for key in own if "diff" in key]
        assert rest[0]["score"] is None and "limit" in rest[0]["reason"]
        assert post("/v1/predict", input=[PAIR], explain=True).json()["data"][0]["explanation"]["token_effects"]
        scores = {one["index"]: one["score"] for one in post("/rerank", query="good film", texts=texts).json()}
        np.testing.assert_allclose([scores[index] for index in range(3)], np.nan_to_num(expected), atol=1e-5)
        unread = post("/v1/rerank", query=FOREIGN, documents=texts).json()["results"]
        assert [(one["index"], one["relevance_score"]) for one in unread] == [(index, 0) for index in range(4)]


def test_nevir_is_scored_by_the_relevance_head(folder, tmp_path):
    model, columns = semcomp.load(folder), {"q1": 3, "q2": 4, "doc1": 9, "doc2": 10}
    items = pl.DataFrame({name: texts_of(*[length] * 60)[:: (-1) ** length] for name, length in columns.items()})
    items.write_ndjson(tmp_path / "test.jsonl")

    def accuracy(head):
        pairs = [items.select(query, passage).rows() for query in ("q1", "q2") for passage in ("doc1", "doc2")]
        a, b, c, d = (model.matcher.scores(some, head) for some in pairs)
        return np.mean((a > b) & (d > c))

    scores = evaluate(folder, "nevir", source=tmp_path / "test.jsonl", progress=False)
    assert scores["pairwise_accuracy"] == accuracy("relevance") != accuracy("same")
