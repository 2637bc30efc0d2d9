"""Marks, the path between entities, the classifier's equation, and Task 8's score."""

import random
import re

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from semcomp import UserError
from semcomp.embeddings.table import WordTable, WordTableConfig
from semcomp.model import Model
from semcomp.parsers.balanced import BalancedParser
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS
from semcomp.sentences import Sentences
from semcomp.serialization.config import ModelConfig
from semcomp.structure.paths import paths_between, subtrees
from semcomp.structure.trees import Forest
from semcomp.tasks.relations.labels import RelationLabels
from semcomp_platform.corpora.public.relations import Task8
from support.equations import softmax
from support.random_trees import random_tree
from support.relations import save_name_tagger, write_wordnet
from support.samples import SHARED_DATA

SCORED = SHARED_DATA / "semeval2010-task8" / "scorer-examples"
marked = TOKENIZERS.build({"name": "marked", "max_tokens": 12})


class Tagging(BalancedParser):
    gives_tags = True

    def tag(self, texts):
        return [[token.upper() for token in tokens] for tokens in texts]


def build(task, labels=Task8.labels, parser=Tagging, encoder="rvnn"):
    torch.manual_seed(0)
    words = WordTable.fit(WordTableConfig(size=3), dict.fromkeys("abcdefgh", 1), None)
    torch.nn.init.normal_(words.table.weight)
    parts = TOKENIZERS.complete("marked"), {"name": "table"}, ENCODERS.complete(encoder), TASKS.complete(task)
    return Model(ModelConfig(*parts, {"name": "balanced"}, list(labels)), words, parser(None))


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ('The "<e1>dog</e1>" isn\'t <e2>Acme Inc.</e2> now', [2, 3, 6, 8]),
        ("<E2> Al </E2>'s\0 <e1>“red” café</e1>.", [2, 6, 0, 1]),
        ("a b c d e f g h i j <e1>k</e1> <e2>l</e2> m", [10, 11, 11, 12]),
    ],
)
def test_marks_leave_the_tokens_as_they_would_be(text, entities):
    bare = re.sub(r"(?i)</?e\d>|\0", "", text)
    assert marked(text) == TOKENIZERS.build({"name": "treebank", "max_tokens": 12})(bare)
    assert marked(text)[0].entities == entities


def test_a_mark_ends_a_word():
    assert marked("The<e1>staff</e1> of<e2>shops</e2>")[0] == ["The", "staff", "of", "shops"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("a b", "lacks the mark <e1>"),
        ("<e1>a</e1> <e2>b", "lacks the mark </e2>"),
        ("<e1>a</e1> <e2>b</e2> <e1>c</e1>", "repeats the mark <e1>"),
        ("<e1>a <e2>b</e2></e1>", "nested"),
        ("<e2>a <e1>b</e1></e2>", "nested"),
        ("<e1>a <e2>b</e1> c</e2>", "crossed"),
        ("</e1>a<e1> <e2>b</e2>", "closes an entity before"),
        ("<e1> </e1> <e2>b</e2>", "empty"),
        ("<e1>a</e1>" + " b" * 11 + " <e2>c</e2>", "past the limit of 12"),
        ("<e1>a</e1>" + " b" * 99 + " <e2>c</e2>", "past the limit of 12"),
    ],
)
def test_faulty_marks_are_named(text, fault):
    assert fault in marked(text)[0].problem


def test_paths_are_those_found_by_climbing():
    draw = random.Random(0)
    trees = [random_tree(draw.randint(4, 12), draw) for _ in range(50)]
    forest = Forest.of(trees)
    leaves, parents = np.flatnonzero(forest.left < 0), {}
    for node in np.flatnonzero(forest.left >= 0):
        parents[forest.left[node]] = parents[forest.right[node]] = node

    def above(start, stop):
        chains = [[leaves[start]], [leaves[stop - 1]]]
        for chain in chains:
            while chain[-1] in parents:
                chain.append(parents[chain[-1]])
        return [node for node in chains[0] if node in chains[1]]

    ends = zip(*(side[forest.roots] for side in forest.spans), strict=True)
    runs = np.array([sorted(draw.sample(range(start, stop + 1), 4)) for start, stop in ends]).reshape(-1, 2, 2)
    tops, steps = paths_between(forest, runs)
    under = subtrees(forest, tops)
    for index, (first, second) in enumerate(runs):
        top = above(first[0], second[1])[0]
        assert (tops[index], *steps[index]) == (top, above(*first).index(top), above(*second).index(top))
        nodes = slice(start := top + 1 - len(under[index].left), top + 1)
        assert start == leaves[forest.spans[0][top]]
        assert under[index].left == np.maximum(forest.left[nodes] - start, -1).tolist()


@torch.no_grad()
def test_the_classifier_follows_its_equation():
    model = build({"name": "relations", "neighbours": 2})
    a, b, c, d, e, f = model.backbone.words(list("abcdef")).numpy()
    text, none = "<e1>a</e1> b <e2>c d</e2> e f g h", np.zeros(3)
    _, found, _ = model.predict(["<e1>h</e1> <e2>g</e2>", text, "f <e1>h</e1> <e2>g</e2>"])
    x = np.r_[model.encode(["a b c d"])[0], np.log1p([2, 1, 2, 3, 1]), 0, a, (c + d) / 2]
    x = np.r_[x, none, none, b, c, b, a, e, f, b]
    expected = softmax(model.task.head[-1].weight.numpy() @ x + model.task.head[-1].bias.numpy())
    assert list(found["probabilities"].values()) == pytest.approx(expected, abs=1e-6)
    assert found["constituent"] == {"text": "a b c d", "start": 0, "stop": 4}
    assert [one["text"] for one in found["entities"]] == ["a", "c d"]


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    paths = {"wordnet": str(write_wordnet(folder / "wordnet")), "ner": str(save_name_tagger(folder / "names"))}
    (model := build({"name": "relation-features", **paths})).task.setup(None)
    return model


def test_exchanging_the_marks_mirrors_the_relation(features):
    one, other = features.predict(["a <e1>Oslo</e1> c <e2>dog</e2>", "a <e2>Oslo</e2> c <e1>dog</e1>"])
    mirrored = {label.translate(str.maketrans("12", "21")): chance for label, chance in one["probabilities"].items()}
    assert other["probabilities"] == pytest.approx(mirrored, abs=1e-6)
    assert other["probabilities"] != pytest.approx(one["probabilities"], abs=1e-3)
    assert [entity["text"] for entity in other["entities"]] == ["dog", "Oslo"]


def test_labels_with_no_direction_still_tell_the_marks_apart():
    one, other = build("relations", ["owns", "none"]).predict(["<e1>a</e1> <e2>b</e2>", "<e2>a</e2> <e1>b</e1>"])
    assert one["probabilities"] != pytest.approx(other["probabilities"], abs=1e-3)


def test_an_entity_has_its_tag_its_kind_of_name_and_its_hypernyms(features):
    texts = ["<e1>Bo</e1> saw <e2>old Oslo</e2>", "so " * 90 + "<e2>Oslo</e2> had <e1>dogs</e1>"]
    notes = features.task.notes(Sentences.of([features.tokenizer(text)[0] for text in texts]))
    assert notes == [["BO O", "OSLO LOC"], ["DOGS O", "OSLO LOC"]]
    first = dict.fromkeys(["tag DOGS", "name O", "file 5", "synset 0", "synset 1", "synset 2"], 1)
    second = dict.fromkeys(["file 13", "synset 0", "synset 3"], 0.5)
    assert features.task.features_of(["dogs"], "DOGS O") == [*first.items(), *second.items()]


def test_unfit_parts_are_refused(tmp_path):
    with pytest.raises(UserError, match="semcomp run treebank/pcfg"):
        build("relation-features", parser=BalancedParser)
    with pytest.raises(UserError, match="parse tree"):
        build("relations", encoder="gru")
    with pytest.raises(UserError, match=r"task\.ner"):
        build({"name": "relation-features", "ner": str(tmp_path)}).predict(["<e1>a</e1> <e2>b</e2>"])


def test_the_score_joins_directions_and_leaves_other_out():
    labels = RelationLabels(Task8.labels)
    # Cause-Effect has one right of three said and two true; Component-Whole one of one and two.
    gold, chosen = np.array([0, 1, 18, 2, 3, 18, 18]), np.array([0, 0, 1, 2, -1, 18, 9])
    assert labels.macro_f1(gold, chosen) == pytest.approx((2 / 5 + 2 / 3) / 2)
    gold, chosen = 2 * np.random.default_rng(0).integers(10, size=(2, 300))
    assert labels.macro_f1(gold, chosen) == pytest.approx(
        f1_score(gold, chosen, labels=range(0, 18, 2), average="macro")
    )


@pytest.mark.skipif(not SCORED.is_dir(), reason="needs Task 8 in $SEMCOMP_DATA/semeval2010-task8")
@pytest.mark.parametrize(("number", "official"), [(1, 64.09), (2, 6.35), (3, 11.11), (5, 44.44)])
def test_the_score_is_the_official_scorers(number, official):
    key, answers = (
        {name: Task8.labels.index(label) for name, label in re.findall(r"(\d+)\t(\S+)", file.read_text())}
        for file in (SCORED / f"answer_key{number}.txt", SCORED / f"proposed_answer{number}.txt")
    )
    gold, chosen = np.array([(key[name], answers.get(name, -1)) for name in key]).T
    assert 100 * RelationLabels(Task8.labels).macro_f1(gold, chosen) == pytest.approx(official, abs=0.005)
