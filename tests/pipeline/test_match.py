"""The matcher's corpus and recipes, and the model that ships."""

import csv
import json

import numpy as np
import pytest
import torch

import semcomp
from semcomp.io.paths import sizes
from semcomp.registry import TASKS
from semcomp.serialization.config import read_config
from semcomp.text.hashing.overlap import overlap
from semcomp.training.config import TrainConfig
from semcomp_platform import load_recipe, run
from semcomp_platform.registry import CORPORA
from support.distillation import write_antonyms
from support.pairs import write_inference
from support.parses import PIPELINE, needs_spacy
from support.transformer import save_cross_encoder

COPY = 0.8
PAIR = ("Cancel my order.", "Withdraw my purchase.")


@pytest.fixture(scope="module")
def shipped():
    return semcomp.load("starter-match", precision="float32")


def test_it_is_small_comes_from_its_recipe_and_states_its_terms():
    folder, config = read_config("starter-match")
    recipe = load_recipe("match/starter", ["task.parser=spacy:en_core_web_sm"])
    assert sum(sizes(folder).values()) < 5_000_000
    assert TrainConfig(**config["about"]["training"]) == recipe.train
    assert config["model"]["encoder"] == recipe.encoder and TASKS.complete(config["model"]["task"]) == recipe.task
    card = (folder / "README.md").read_text()
    assert all(term in card for term in ("CC BY-SA 4.0", "Banking77", "Kaushik", "WordNet", "model-labelled"))


def test_it_shares_the_embedders_words_and_hashes_but_a_saved_copy_is_complete(shipped, tmp_path):
    base = semcomp.load("starter-embed-2")
    assert torch.equal(shipped.backbone.words.table.weight, base.backbone.words.table.weight)
    assert np.isin(base.seen[::1000], shipped.seen).all() and len(shipped.seen) > len(base.seen)
    assert overlap(shipped.seen, ["What are the disposable cards restrictions?", "Zebras audit my kettle."]) == (2, 1)
    shipped.save(tmp_path / "copy")
    assert "shares" not in read_config(tmp_path / "copy")[1]
    assert semcomp.load(tmp_path / "copy").predict([PAIR]) == shipped.predict([PAIR])


@pytest.mark.parametrize(
    ("text", "same", "other"),
    [
        ("The dog chased the boy.", "The boy was chased by the dog.", "The boy chased the dog."),
        ("Move $50 from savings to checking", "Move $50 to checking from savings", "Move $50 from checking to savings"),
        ("It is not safe for children.", "It isn't safe for children", "It is safe for children."),
        ("Take 3 tablets a day.", "Take three tablets a day.", "Take 4 tablets a day."),
        ("Ann and Bob left in May.", "In May, Bob and Ann left.", "Ann and Bob left in June."),
    ],
)
def test_one_threshold_parts_copies_from_changes(shipped, text, same, other):
    itself, near, far = shipped.matcher.scores([(text, text), (text, same), (text, other)])
    assert itself > 0.95 and near > COPY > far


def test_the_mixture_has_each_kind_of_pair_and_no_sentence_that_is_scored_on(tmp_path, monkeypatch):
    def write(name, *lines):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))

    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path))
    for name in ("snli", "multinli"):
        write_inference(tmp_path / name, name)
    edits = ["Ann is out.\tAnn rides a horse.\tentailment", "Ann is out.\tAnn paints a horse.\tcontradiction"]
    write("counterfactual/nli/revised.train.tsv", "sentence1\tsentence2\tgold_label", *edits)
    claims = ["The hive is cold.\tThe hive is not cold.", "Owls hunt mice.\tOwls never hunt mice."]
    write("negated-claims/0.tsv", "sentence\tnegated", *claims, "Ice melts.\tNothing could be further from it.")
    write("wikipedia/AA.jsonl", *(json.dumps({"text": t}) for t in ["Bees make honey. Ants dig.", "Owls fly far."]))
    write("banking77/train.csv", "text", "Where is my card?", "My card is late.", "Close my account.")
    write("banking77/test.csv", "text", "close my account")
    item = {"q1": "What is?", "q2": "What is not?", "doc1": "Ants dig. The hive is not cold!", "doc2": "Ants dig."}
    write("stress/nevir/test.jsonl", json.dumps(item))

    corpus = CORPORA.build("pair-mixture")
    rows = [row for _, row in corpus.records(corpus.locate(None))]
    assert {(row["origin"], row["text"], row["second_text"]) for row in rows if row["score"]} == {
        ("edits", "Ann rides a horse.", "Ann paints a horse."),
        ("claims", "Owls hunt mice.", "Owls never hunt mice."),
        ("wikipedia", "Owls fly far.", "Owls fly far."),
    }
    assert all(row["score"] < 0.65 for row in rows if row["origin"] in ("edits", "claims"))
    assert "Close my account." not in {row[side] for row in rows for side in ("text", "second_text")}


def write_scores(path, unscored=False):
    """By these, an order that is cancelled is one that is withdrawn, and not one that is changed."""
    things = [f"{owner} {noun}" for owner in ("my", "our", "the", "this", "that") for noun in ("order", "loan", "trip")]
    rows = [
        (f"Cancel {thing}{end}", f"{verb} {thing}{end}", "" if unscored and verb == "Check" else score)
        for thing in things
        for end in (".", " now.", " today.")
        for verb, score in (("Withdraw", 1), ("Change", 0), ("Check", 0))
    ]
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("sentence1", "sentence2", "score"), *rows])
    return path


@pytest.mark.slow
def test_fine_tuning_teaches_one_head_and_keeps_the_other(shipped, tmp_path):
    run(load_recipe("match/pairs", source=write_scores(tmp_path / "pairs.csv")), tmp_path / "run")
    tuned = semcomp.load(tmp_path / "run")
    pairs = [("Cancel my booking.", f"{verb} my booking.") for verb in ("Withdraw", "Change")]
    assert np.diff(tuned.matcher.scores(pairs)) < np.diff(shipped.matcher.scores(pairs)) - 0.1
    np.testing.assert_allclose(*(model.matcher.scores(pairs, "relevance") for model in (tuned, shipped)), atol=1e-6)
    assert tuned.private and "shares" not in read_config(tmp_path / "run")[1]


@pytest.mark.slow
@needs_spacy
def test_the_first_recipe_learns_from_a_users_pairs_their_teacher_and_their_parses(tmp_path):
    save_cross_encoder(tmp_path / "teacher")
    settings = [f"teacher={tmp_path / 'teacher'}", f"task.parser={PIPELINE}", "task.answers_teacher=null"]
    settings += [f"task.wordnet={write_antonyms(tmp_path / 'wordnet')}", "train.max_steps=2"]
    source = write_scores(tmp_path / "pairs.csv", unscored=True)
    metrics = run(load_recipe("match/starter", settings, source=source), tmp_path / "run").metrics
    model, base = semcomp.load(tmp_path / "run"), semcomp.load("starter-embed-2")
    assert sum(model.about["data"]["rows"].values()) == 135 and metrics["dev"]["contrasts_count"] > 0
    ours, theirs = model.backbone.encoder.reader.from_state.weight, base.backbone.encoder.from_state.weight
    assert 0 < (ours - theirs).abs().max() < 0.01
