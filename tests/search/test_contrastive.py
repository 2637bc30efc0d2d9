"""The task, its encoder and its words, against the equations."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

import semcomp
from semcomp.registry import ENCODERS, TASKS
from semcomp.sentences import Sentences
from semcomp.tasks.retrieval import ranking
from semcomp.tasks.retrieval.batches import RetrievalBatch, SpansConfig
from semcomp.tasks.retrieval.mining import MinedNegatives
from semcomp_platform import load_recipe
from semcomp_platform.runtime.cluster import Cluster
from support.samples import built, tiny_recipe
from support.search import write_documents

WORDS = pa.list_(pa.string())


def rows_of(**columns):
    """A text is given as a string, and split at its spaces."""
    return pa.table(
        {
            name: pa.array([own.split() for own in values], WORDS) if isinstance(values[0], str) else values
            for name, values in columns.items()
        }
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return built(Cluster(), tiny_recipe("search/adapt", tmp_path_factory.mktemp("contrastive"), "start_from=null"))


def test_the_bag_follows_its_equation():
    texts, words = [["a", "b", "a", "c", "a"], ["c"], ["b", "b"]], torch.randn(3, 4, dtype=torch.float64)
    encoder = ENCODERS.build({"name": "saturating-bag", "k1": 0.7, "lead": 2, "lead_tokens": 3}, 4)
    for text, vector in zip(texts, encoder(words, Sentences.of(texts)).vectors, strict=True):
        c = {w: (1 + 2 * np.exp(-text.index(w) / 3)) * text.count(w) / (text.count(w) + 0.7) for w in set(text)}
        torch.testing.assert_close(vector, sum(c[w] * words["abc".index(w)] for w in c) / sum(c.values()))


@pytest.mark.parametrize("taught", [False, True])
def test_the_loss_counts_each_passage_once_and_none_that_answers_the_query(model, taught):
    queries = ["clean kettle", "clean kettle", "sell violin", "paint ladder", "lift anchor"]
    passages = ["kettle zorvak", "clean zorvak", "sell brandix", "sell brandix", "anchor glimrox"]
    negatives, documents = ["", "", "violin heart", "", "kettle zorvak"], [1, 2, 3, 3, 2]
    rows = rows_of(query=queries, tokens=passages, negative=negatives, document=documents)
    teacher = unit(np.random.default_rng(0).normal(size=(5, 3))).astype(np.float16)
    teacher[3] = teacher[2]
    if taught:
        rows = rows.append_column("teacher", pa.array(list(teacher)))
    settings = {"scale": 7, "widths": [4, 99], "nested": 0.5, "teacher_share": 0.25, "teacher_scale": 3}
    task = TASKS.build({"name": "contrastive", **settings}, model.size, [])
    task.attach(model.backbone)

    # The second document has two passages, so neither is a negative for a query that it answers.
    wrong = [["sell brandix", "violin heart"]] * 2
    wrong += [["kettle zorvak", "clean zorvak", "anchor glimrox", "violin heart"]] * 2
    wrong += [["kettle zorvak", "sell brandix", "violin heart"]]
    expected = 0
    for row, (query, right, others) in enumerate(zip(queries, passages, wrong, strict=True)):
        vectors, target = model.encode([query, right, *others]), np.eye(1 + len(others))[0]
        if taught:
            alike = [3 * float(teacher[row].astype(float) @ teacher[passages.index(own)]) for own in others[:-1]]
            # Half of the kettle's weight is its copy's as a hard negative, of which the teacher has no vector.
            alike = np.array(alike) - np.log(2) * (np.array(others[:-1]) == "kettle zorvak")
            target = np.array([0.75, *(0.25 * softmax(alike)), 0])
            copies = np.array([1, *(2 if own in ("kettle zorvak", "sell brandix") else 1 for own in others)])
            # Each copy is a column of its own, with its share of the probability.
            expected += 1.5 * target @ np.log(copies)
        for width, weight in ((4, 0.5), (model.size, 1)):
            own = unit(vectors[:, :width])
            expected -= weight * target @ log_softmax(7 * own[1:] @ own[0])
    total, items = task.loss(model.backbone, task.read(rows))
    assert items == 5 and total.item() == pytest.approx(expected, rel=1e-4)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(1, 60), st.booleans()), min_size=1, max_size=6),
    st.integers(0, 99),
)
def test_a_made_query_comes_out_of_its_passage_whatever_else_is_in_the_batch(shapes, step):
    titles = [" ".join(f"t{row}.{i}" for i in range(title)) for row, (title, _, _) in enumerate(shapes)]
    bodies = [" ".join(f"b{row}.{i}" for i in range(body)) for row, (_, body, _) in enumerate(shapes)]
    texts, queries = map(" ".join, zip(titles, bodies, strict=True)), ["a query" * asked for *_, asked in shapes]
    rows = rows_of(tokens=list(texts), title=titles, query=queries, negative=["no"] * len(shapes))
    config, count = SpansConfig(keep=0, scattered=0.5), len(rows)
    made = RetrievalBatch.of(rows).with_spans(config, step)
    assert [made[index] for index in range(2 * count, len(made))] == [["no"]] * count
    for row, whole in enumerate(rows["tokens"].to_pylist()):
        query, passage = made[row], made[count + row]
        alone = RetrievalBatch.of(rows[row : row + 1]).with_spans(config, step)
        assert (alone[0], alone[1]) == (query, passage) and query and passage
        if queries[row]:
            assert (query, passage) == (["a", "query"], whole)
        else:
            assert query == titles[row].split() or set(query) <= set(bodies[row].split())
            assert passage == ([token for token in whole if token not in query] or whole)


def test_the_kinds_of_query_come_as_often_as_the_settings_say():
    body = [f"b{i}" for i in range(200)]
    batch = RetrievalBatch.of(rows_of(tokens=[" ".join(["title", *body])], title=["title"]))
    made = [batch.with_spans(SpansConfig(titles=0.25, keep=0.1, scattered=0.5), step) for step in range(1500)]
    spans = [[int(token[1:]) for token in one[0]] for one in made if one[0] != ["title"]]
    whole = [len(span) for span in spans if span[-1] - span[0] == len(span) - 1 and len(span) > 2]
    assert len(spans) / 1500 == pytest.approx(0.75, abs=0.04) and len(whole) / len(spans) == pytest.approx(
        0.5, abs=0.05
    )
    assert set(whole) == set(range(6, 25))
    assert np.mean([len(one[1]) == 201 for one in made]) == pytest.approx(0.1, abs=0.03)


def test_ranks_are_among_documents_by_their_nearest_passage(monkeypatch):
    random = np.random.default_rng(0)
    query, passage = random.integers(12, size=(2, 40))
    document, asked, held = passage // 2, *unit(random.normal(size=(2, 12, 5)))
    outcomes = {"query": query, "passage": passage, "document": document}
    outcomes |= {"query_vectors": asked[query], "passage_vectors": held[passage]}
    monkeypatch.setattr(ranking, "_QUERIES", 7)
    found = ranking.ranked(outcomes, 3)
    for row in range(40):
        score = {own: max(held[passage[document == own]] @ asked[query[row]]) for own in set(document)}
        others = [score[own] for own in set(document) - set(document[query == query[row]])]
        assert found["ranks"][row] == 1 + sum(other > score[document[row]] for other in others)
        assert found["losses"][row] == pytest.approx(-log_softmax(3 * np.array([score[document[row]], *others]))[0])


def test_a_model_that_gives_one_vector_ranks_every_document_last():
    same, keys = np.ones((5, 1)), np.arange(5)
    outcomes = {"query": keys, "passage": keys, "document": keys, "query_vectors": same, "passage_vectors": same}
    assert ranking.ranked(outcomes, 3)["ranks"].tolist() == [5] * 5


def test_a_mined_negative_shares_words_with_the_query_and_does_not_answer_it():
    queries = ["red apples", "red apples", "green pears", "blue plums"]
    passages = ["red apples here", "more red apples", "red pears", "plums"]
    mined = MinedNegatives().compute(rows_of(query=queries, tokens=passages, document=[1, 2, 3, 4]))
    assert mined.to_pylist() == [["red", "pears"], ["red", "pears"], [], []]


def test_the_first_vectors_weigh_rare_words_match_stems_and_keep_the_shipped_models_meanings(tmp_path):
    model = built(Cluster(), load_recipe("search/adapt", source=write_documents(tmp_path / "documents.csv")))
    words, shipped = model.backbone.words, semcomp.load("starter-embed-2").backbone.words
    assert list(words.rows)[: len(shipped.rows)] == list(shipped.rows)
    assert "zorvak" in words.rows and "zorvak" not in shipped.rows
    rare, common = words(["zorvak", "the"]).norm(dim=1)
    assert rare > 10 * common
    assert model.similarity("painted", "paints") > 0.5 and abs(model.similarity("painted", "zorvak")) < 0.2
    assert model.similarity("physician", "doctor") > 0.15 + model.similarity("physician", "ladder")


def test_pairs_that_may_not_match_are_refused(tmp_path):
    with pytest.raises(semcomp.UserError, match="takes every pair as a match"):
        built(Cluster(), tiny_recipe("snli/lstm", tmp_path, "task=contrastive", "teacher=none"))
