"""Every encoder with every task: the pair is refused when it is built, or all of its weights learn."""

import re
from functools import cache
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest
import torch

from semcomp import UserError
from semcomp.config import Config
from semcomp.registry import ENCODERS, TASKS
from semcomp.serialization.unpackaged import name_of
from semcomp.tasks.classification.classify import Classify
from semcomp.tasks.task import Loss
from semcomp_platform import load_recipe
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.plan import Planner
from support.samples import UNTAUGHT, built, tiny_recipe, tiny_settings, write_trees
from support.tweets import polar_texts

RECIPES = {
    "classify": "sst/average",
    "classify-pairs": "snli/lstm",
    "co-occurrence": "phrases/mitchell-lapata",
    "contrastive": "search/adapt",
    "count-rules": "treebank/pcfg",
    "distill": "distill/fast",
    "distill-syntax": "distill/roles",
    "ensemble": "snli/lstm",
    "language-model": "books/autoencoder",
    "lexical": "snli/features",
    "linear-head": "table/average",
    "majority": "tweets/majority",
    "match": "match/pairs",
    "max-margin": "treebank/cvg",
    "naive-bayes": "sst/naive-bayes",
    "pmi": "tweets/pmi-lexicon",
    "rank-windows": "books/autoencoder",
    "rebuild-words": "synthetic/tree-lstm",
    "reconstruct": "books/autoencoder",
    "relatedness": "sick/tree-lstm",
    "relation-features": "relations/mv-rnn-features",
    "relations": "relations/rvnn",
    "seq2seq": "books/autoencoder",
    "skip-thought": "books/autoencoder",
    "svm": "sst/svm",
    "vae": "books/autoencoder",
}
"""For each task, a recipe whose corpus suits it."""

ON_FEATURES, ON_PAIRS = "naive-bayes svm majority pmi lexical", "classify-pairs ensemble relatedness"
PAIR_READERS = "esim tree-esim him decomposable lstm-attention match-lstm lstmn nti reread-lstm btree-lstm word-match"
ON_A_PARSE = "rvnn mv-rnn rntn tree-lstm s-lstm tree-cnn spinn-pi merged-rntn recursive-autoencoder"
REFUSALS = [
    (ON_FEATURES, "ngrams", None),
    (ON_FEATURES, "*", "The task {task} cannot use what the encoder {encoder} gives; choose an encoder such as ngrams"),
    ("*", "ngrams", "The task {task} cannot use what the encoder ngrams gives; choose a task such as naive-bayes"),
    ("count-rules", "pcfg", None),
    ("max-margin", "greedy-rvnn cvg", None),
    ("count-rules max-margin", "pcfg greedy-rvnn cvg", "pcfg learns by the task count-rules, and other parsers by"),
    ("count-rules max-margin", "*", "The task {task} cannot use the encoder {encoder}; choose one such as cvg"),
    ("*", "pcfg greedy-rvnn cvg", "The task {task} cannot use the encoder {encoder}; to use its trees, train it"),
    ("*", "transformer", "The encoder transformer comes from the model that start_from names"),
    ("match", "word-match", None),
    ("match", "*", "The task match reads the features of the encoder word-match"),
    ("ensemble", "word-match", "dimensions cannot be cut as [1, 1]"),  # Its features are odd in number.
    (ON_PAIRS, PAIR_READERS, None),
    ("*", PAIR_READERS, "The encoder {encoder} reads pairs, and the task {task} has none"),
    ("relations relation-features", ON_A_PARSE, None),
    ("relations relation-features", "*", "Relations are read from a parse tree"),
    ("reconstruct", "autoencoder recursive-autoencoder greedy-autoencoder", None),
    ("reconstruct", "*", "The task reconstruct needs an autoencoder"),
    ("rank-windows", "average saturating-bag mitchell-lapata none", None),
    ("rank-windows", "*", "The task rank-windows trains word vectors, and no encoder"),
    ("co-occurrence", "characters", "The task co-occurrence fills in count vectors"),
    ("co-occurrence language-model", "none", None),
    ("*", "none", "This task needs a sentence's vector, and the encoder gives none"),
    ("*", "*", None),
]
"""Tasks, encoders, and what their refusal says, stated apart from the code's flags. The first line that fits holds."""

COVERING_TASKS = ["classify", "classify-pairs", "max-margin", "count-rules", "reconstruct", "relations", "match"]
COVERING_ENCODERS = ["average", "none", "ngrams", "tree-lstm", "gru", "cnn", "characters", "spinn", "rl-spinn"]
COVERING_ENCODERS += ["merged-rntn", "recursive-autoencoder", "esim", "him"]
"""The covering set: these tasks with every encoder, and these encoders, one of each kind, with every task."""

COSTED = ["classify", "classify-pairs", "distill", "ensemble", "language-model", "rebuild-words", "relatedness"]
COSTED += ["contrastive", "distill-syntax", "linear-head", "seq2seq", "skip-thought", "vae"]
"""The tasks that train `rl-spinn`."""

ROWS = 8

pytestmark = pytest.mark.filterwarnings("ignore:Initializing zero-element tensors")


class PhraseVectors(Corpus):
    """Sentences with vectors at random. The built-in corpus of vectors has single words, which no encoder joins."""

    schema = pa.schema([*list(LABELLED_TEXT)[:2], ("vector", pa.list_(pa.float32()))])

    class Config(Config):
        width: int

    def locate(self, source):
        return None

    def records(self, source):
        vectors = np.random.default_rng(0).normal(size=(ROWS + 1, self.config.width))
        for index, (text, _) in enumerate(polar_texts(ROWS + 1)):
            yield "train" if index < ROWS else "dev", {"text": text, "vector": vectors[index].tolist()}


@cache
def tiny(section, name, **settings):
    recipe = Recipe.of({"corpus": "synthetic", "encoder": "average", section: {"name": name, **settings}})
    return getattr(load_recipe(recipe, tiny_settings(recipe)), section)


class Pairing:
    """One task's corpus, prepared once for all the encoders."""

    def __init__(self, task, folder):
        self.folder, self.planners, self.rows = folder, {}, {}
        self.values = tiny_recipe(RECIPES[task], folder).values() | {"parser": {"name": "balanced"}}
        self.values["start_from"] = None
        if self.values["task"]["name"] != task:
            self.values["task"] = tiny("task", task, **({"members": (1, 1)} if task == "ensemble" else {}))
        if task == "linear-head":  # By default, so few rows are not fine-tuned on.
            self.values["task"]["fine_tune"], self.values["teacher"] = True, "none"
        self.values |= {"lexicon": str(folder / "lexicon.txt"), "treebank": str(write_trees(folder / "known"))}

    def recipe(self, encoder):
        kind, words = ENCODERS.find(encoder), self.values["words"]
        if kind.gives_features or kind.reads_spelling:
            words = "none"
        elif words["name"] == "none":
            words = tiny("words", "table")
        # All of a narrow layer's ReLUs may be dark for a whole batch.
        wider = {"size": 32} if encoder == "characters" else {}
        recipe = Recipe.of(self.values | {"encoder": tiny("encoder", encoder) | wider, "words": words})
        if recipe.task["name"] == "rebuild-words":
            width = ENCODERS.build(recipe.encoder, recipe.words.get("size", 0)).size
            corpus = {"name": name_of(PhraseVectors), "width": width or 1}
            return Recipe.of(recipe.values() | {"corpus": corpus})
        return recipe

    def planner(self, recipe):
        if (corpus := str(recipe.corpus)) not in self.planners:
            planner = self.planners[corpus] = Planner(Cluster(), recipe, self.folder)
            self._write_lexicon(next(planner.shards.split("train").tables())[:ROWS])
        return self.planners[corpus]

    def _write_lexicon(self, rows):
        """Every other n-gram of the batch, so that an encoder of known phrases meets both kinds."""
        texts = [[token.lower() for token in tokens] for tokens in rows["tokens"].to_pylist()]
        terms = sorted({" ".join(text[i : i + n]) for text in texts for n in (2, 3) for i in range(len(text))})
        lines = (f"{term}\t{index % 7 - 3}\t5\t5\n" for index, term in enumerate(terms[::2]))
        (self.folder / "lexicon.txt").write_text("".join(lines))

    def model(self, encoder):
        return self.planner(recipe := self.recipe(encoder)).build(recipe)

    def rows_for(self, model):
        """Models share their rows, unless one has a parser and the other has none."""
        recipe = self.recipe(model.config.encoder["name"])
        if (key := (str(recipe.corpus), model.parser is None)) not in self.rows:
            model.save(start := self.folder / f"start-{len(self.rows)}")
            self.rows[key] = next(self.planner(recipe).shards_for(recipe, start).split("train").tables())[:ROWS]
        return self.rows[key]

    def batch_for(self, model):
        """The model is put in training. One that fits gets the task and the rows of its first fine-tuning."""
        torch.manual_seed(0)
        rows = self.rows_for(model)
        if "fitting" in model.abilities:
            model.task.fine_tune = fine_tune = Mock(side_effect=InterruptedError)
            with pytest.raises(InterruptedError):
                model.task.fit([model.task.tally(model.backbone, rows)], [], 0)
            model.task, rows, _ = fine_tune.call_args.args
        return model.train().task.read(rows)


@pytest.fixture(scope="module")
def pairing(tmp_path_factory):
    return cache(lambda task: Pairing(task, tmp_path_factory.mktemp(task)))


def without_gradient(model):
    """A decoder over no word vectors has weights with no numbers in them."""
    learning = {name: weight for name, weight in model.named_parameters() if weight.requires_grad and weight.numel()}
    return {name for name, weight in learning.items() if weight.grad is None or not weight.grad.to_dense().any()}


def refusal(task, encoder):
    """What the pair's refusal must say, or None if it must be accepted."""
    for tasks, encoders, message in REFUSALS:
        if {task, "*"} & set(tasks.split()) and {encoder, "*"} & set(encoders.split()):
            return message and message.format(task=task, encoder=encoder)


def accepted_pairs():
    """Each task with its encoders in the covering set, and again with the rest."""
    for task in TASKS.built_in:
        accepted = [encoder for encoder in ENCODERS.built_in if not refusal(task, encoder)]
        covering = [encoder for encoder in accepted if task in COVERING_TASKS or encoder in COVERING_ENCODERS]
        yield pytest.param(task, covering, id=task)
        if rest := [encoder for encoder in accepted if encoder not in covering]:
            yield pytest.param(task, rest, id=f"{task}-rest", marks=pytest.mark.matrix)


@pytest.mark.parametrize("task", TASKS.built_in)
def test_a_task_refuses_the_encoders_that_it_cannot_use_and_no_others(pairing, task):
    for encoder in ENCODERS.built_in:
        if message := refusal(task, encoder):
            with pytest.raises(UserError, match=re.escape(message)):
                pairing(task).model(encoder)
        else:
            assert pairing(task).model(encoder).config.encoder["name"] == encoder


@pytest.mark.parametrize(("task", "encoders"), list(accepted_pairs()))
def test_every_weight_learns(pairing, task, encoders):
    faults = {}
    for encoder in encoders:
        model, idle = pairing(task).model(encoder), set()
        if "counting" in model.abilities:
            rows = pairing(task).rows_for(model)
            model.task.settle([model.task.tally(model.backbone, rows)])
            assert model.task.metrics(model.outcomes(rows))["count"] == ROWS
        else:
            assert encoder != "rl-spinn" or task in COSTED
            model.loss(pairing(task).batch_for(model)).total.backward()
            if task != "reconstruct":
                declared = set(model.backbone.encoder.reconstruction_weights())
                idle = {name for name, weight in model.named_parameters() if weight in declared}
        if wrong := {name for name in without_gradient(model) ^ idle if not name.startswith(UNTAUGHT)}:
            faults[encoder] = sorted(wrong)
    assert encoders and faults == {}


class AddsItItself(Classify):
    def loss(self, backbone, batch):
        encoded = backbone(batch.sentences)
        losses = self.logits(encoded).square().sum(dim=1)
        return Loss(losses.sum() + encoded.loss(losses), len(losses))


class LeavesItOut(Classify):
    def loss(self, backbone, batch):
        return Loss(self.logits(backbone(batch.sentences)).square().sum(), len(batch.sentences))


class RunsTwice(Classify):
    """It adds the first run's itself, and leaves the second's."""

    def loss(self, backbone, batch):
        first, second = (kind.loss(self, backbone, batch) for kind in (AddsItItself, LeavesItOut))
        return Loss(first.total + second.total, first.items)


class LeavesBothOut(Classify):
    def loss(self, backbone, batch):
        first, second = (LeavesItOut.loss(self, backbone, batch) for _ in range(2))
        return Loss(first.total + second.total, first.items)


@pytest.mark.parametrize(("kind", "runs"), [(AddsItItself, 1), (LeavesItOut, 1), (RunsTwice, 2), (LeavesBothOut, 2)])
def test_the_auxiliary_loss_is_added_once_for_each_run_of_the_encoder(pairing, kind, runs):
    model = pairing("classify").model("spinn")
    model.task = kind(kind.Config(), model.size, model.labels)
    batch = pairing("classify").batch_for(model)
    encoded = model.backbone(batch.sentences)
    own, auxiliary = model.task.logits(encoded).square().sum(), encoded.loss(None)
    assert auxiliary > 0.1 * own
    for _ in range(2):
        torch.testing.assert_close(model.loss(batch).total, runs * (own + auxiliary))


@pytest.mark.parametrize("task", COSTED)
def test_reinforce_gets_each_sentences_own_cost(pairing, task):
    model = pairing(task).model("rl-spinn")
    batch = pairing(task).batch_for(model)
    with model.backbone.auxiliary_losses() as runs:
        total = model.task.loss(model.backbone, batch).total
    assert runs and all(run.task_losses is not None and run.task_losses.shape == (run.sentences,) for run in runs)
    assert all(len(run.task_losses.unique()) > 1 for run in runs)
    # Both sentences of a pair answer for it, as do a query and its passage, and all those of a contrast.
    if not task.startswith("distill"):
        costs = sum(run.task_losses.sum() for run in runs)
        torch.testing.assert_close(costs, total * (2 if model.task.takes_pairs or task == "contrastive" else 1))


def test_vectors_of_another_width_are_refused_before_training(tmp_path):
    with pytest.raises(UserError, match=r"width 12, the model's 10.*encoder\.size"):
        built(Cluster(), tiny_recipe("words/morpheme-rvnn", tmp_path, "encoder={name: gru, size: 10}"))


@pytest.mark.parametrize(
    ("name", "settings", "warning"),
    [
        ("words/morpheme-rvnn", ["encoder={name: gru, size: 12}"], "cannot learn to join words"),
        ("books/vae", ["encoder={name: characters, features: 8}", "words=none"], "cannot read the words"),
    ],
)
def test_a_pair_that_can_learn_only_in_part_says_so(tmp_path, monkeypatch, name, settings, warning):
    said = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, message: said.append(message))
    built(Cluster(), tiny_recipe(name, tmp_path))
    assert not any(warning in message for message in said)
    built(Cluster(), tiny_recipe(name, tmp_path, *settings))
    assert any(warning in message for message in said)


def test_counting_says_when_it_leaves_an_encoder_untrained(pairing):
    assert not pairing("co-occurrence").model("mitchell-lapata").task.warnings({})
    assert "does not train" in pairing("co-occurrence").model("gru").task.warnings({})[0]
