"""MTEB and sentence-transformers, with a model of semcomp's inside."""

import importlib
import sys

import numpy as np
import pytest
import torch

import semcomp
from support.sets import pairs
from support.untrained import untrained

TEXTS = ["the film is not good", "good", "This plot was very dull, but the cast is so funny. Unheard-of words!"]


def sts_task(rows):
    import mteb
    from datasets import Dataset, DatasetDict

    task, columns = mteb.get_task("STSBenchmark"), ("sentence1", "sentence2", "score")
    test = Dataset.from_list([dict(zip(columns, row, strict=True)) for row in rows])
    task.dataset, task.data_loaded = DatasetDict(test=test), True
    return task


def mteb_scores(model, rows, cache=None):
    import mteb

    from semcomp.integrations.mteb import MTEBEncoder

    result = mteb.evaluate(MTEBEncoder(model), sts_task(rows), cache=cache, co2_tracker=False, show_progress_bar=False)
    return result.task_results[0].scores["test"][0]


def graded():
    distinct = {frozenset((a, b)): (a, b, 4 * same + len(a) / 30) for a, b, same in pairs(3, 80)}
    return list(distinct.values())


@pytest.mark.slow
def test_mteb_gives_the_figure_that_evaluate_gives(cli, tmp_path):
    (tmp_path / "sts-test.csv").write_text("".join(f"main\tx\t2012\t1\t{s}\t{a}\t{b}\n" for a, b, s in graded()))
    ours = cli.json("evaluate", "starter", "--on", "stsb", "--source", tmp_path)
    theirs = mteb_scores("starter", graded())
    assert ours["count"] == len(graded()) and ours["spearman"] > 0.3
    assert [theirs["main_score"], theirs["pearson"]] == pytest.approx([ours["spearman"], ours["pearson"]], abs=1e-6)


@pytest.mark.slow
def test_mteb_does_not_reuse_another_models_results_and_may_pass_blanks(tmp_path):
    import mteb

    rows, cache = [*graded(), (" ", "good", 0.0)], mteb.ResultCache(tmp_path)
    first, second = (mteb_scores(untrained(seed=seed), rows, cache)["main_score"] for seed in (0, 1))
    assert np.isfinite([first, second]).all() and abs(first - second) > 1e-4


@pytest.mark.slow
def test_a_sentence_transformer_gives_the_same_vectors_before_and_after_saving(tmp_path):
    from sentence_transformers import SentenceTransformer

    from semcomp.integrations.sentence_transformers import SemcompModule

    model, built = semcomp.load("starter"), SentenceTransformer(modules=[SemcompModule("starter")], device="cpu")
    for _ in range(2):
        built.save(str(tmp_path))
    for wrapped in (built, SentenceTransformer(str(tmp_path), device="cpu", trust_remote_code=True)):
        vectors = wrapped.encode([*TEXTS, " "], batch_size=3)
        np.testing.assert_allclose(vectors[:-1], model.encode(TEXTS), atol=1e-6)
        assert not vectors[-1].any() and wrapped.get_embedding_dimension() == model.size
    np.testing.assert_allclose(built.encode(["good"], prompt="not "), model.encode(["not good"]), atol=1e-6)
    assert np.array_equal(semcomp.load(tmp_path / "0_SemcompModule").encode(TEXTS), model.encode(TEXTS))


@pytest.mark.slow
def test_later_modules_learn_over_a_model_that_stays_as_it_is():
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense

    from semcomp.integrations.sentence_transformers import SemcompModule

    model, dense = untrained({"name": "average", "dropout": 0.5}), Dense(6, 3, activation_function=torch.nn.Identity())
    expected = dense.linear(torch.from_numpy(model.encode(TEXTS)))
    wrapped = SentenceTransformer(modules=[SemcompModule(model), dense], device="cpu").train()
    (vectors := wrapped(wrapped.preprocess(TEXTS))["sentence_embedding"]).sum().backward()
    torch.testing.assert_close(vectors, expected)
    assert dense.linear.weight.grad.any()


@pytest.mark.parametrize(("module", "extra"), [("mteb", "mteb"), ("sentence_transformers", "transformers")])
def test_a_missing_extra_is_named(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"semcomp.integrations.{module}", raising=False)
    with pytest.raises(semcomp.UserError, match=rf"\[{extra}\]"):
        importlib.import_module(f"semcomp.integrations.{module}")
