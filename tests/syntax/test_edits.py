"""Edits of dependency trees, against the sentences that a grammar of English gives."""

from random import Random

import pytest

from semcomp.syntax import changes, paraphrases, words
from semcomp.syntax.links import linked
from semcomp.syntax.negation import Negator, affirm
from semcomp.syntax.questions import question
from semcomp.syntax.tree import tree_of
from support.parses import PARSES, parse, tree


def said(root):
    return " ".join(linked(root, "")[0])


def outcomes(name, edit):
    trees = [tree(name) for _ in range(80)]
    return {said(own) for seed, own in enumerate(trees) if edit(own, Random(seed))}


@pytest.mark.parametrize(
    ("name", "edit", "expected"),
    [
        ("chase", paraphrases.passive, {"he is chased by the dogs"}),
        ("says", paraphrases.passive, set()),
        ("seen", paraphrases.active, {"they saw ann"}),
        ("chase", paraphrases.aspect, {"the dogs are chasing him"}),
        ("chase", paraphrases.cleft, {"it is him that the dogs chase", "it is the dogs that chase him"}),
        ("cups", paraphrases.converse, {"an old jug is in front of a red cup"}),
        ("front", paraphrases.converse, {"bob is behind ann"}),
        ("cups", paraphrases.clause_of_caption, {"a red cup is behind an old jug"}),
        ("cups", paraphrases.existential, {"there is a red cup behind an old jug"}),
        ("pair", paraphrases.conjuncts, {"bob and ann slept in rome"}),
        ("pair", paraphrases.fronted, {"in rome , ann and bob slept", "in rome slept ann and bob"}),
        ("gave", paraphrases.dative, {"ann gave tea to bob"}),
        ("owner", paraphrases.genitive, {"the dog of ann ran"}),
        ("chase", changes.roles, {"he chases the dogs"}),
        ("front", changes.roles, {"bob is in front of ann"}),
        ("cups", changes.roles, {"an old jug behind a red cup", "a red jug behind an old cup"}),
        ("cups", changes.attachment, {"an old cup behind a red jug"}),
    ],
)
def test_an_edit_gives_these_sentences_and_no_others(name, edit, expected):
    assert outcomes(name, edit) == expected


def test_nouns_that_may_change_places_are_left_alone():
    beside = parse("cups")
    beside[3].form = "beside"
    assert not changes.roles(tree_of(beside), Random(0))
    assert "bob and ann slept in rome" not in outcomes("pair", changes.roles)


def test_a_substitute_has_stood_in_the_same_place():
    other = parse("cups")
    other[1].form = other[1].lemma = "blue"
    found = outcomes("cups", changes.Substitutes([tree_of(other)]))
    assert found == {"a blue cup behind an old jug", "a red cup in front of an old jug"}


def test_a_predicate_is_negated_in_every_way_wherever_it_lies():
    negator = Negator({"wise": "unwise"})
    assert [word.form for word in negator.places(tree("says"))] == ["says", "has"]
    ways = ["does not have a", "never has a", "no longer has a", "has no", "lacks a"]
    ways += [f"{verb} to have a" for verb in ("fails", "refuses", "is unable")]
    found = outcomes("says", lambda root, chance: negator.negate(root.at(3), chance))
    assert found == {f"ann says bob {way} car" for way in ways}
    assert {"ann is unwise", "ann is not wise"} < outcomes("wise", negator.negate)


def test_a_negation_is_taken_out_with_its_do():
    assert affirm(root := tree("won")) is root and said(root) == "ann won"
    assert affirm(tree("chase")) is None and linked(tree("won"), ".", True)[0] == ["ann", "didn", "'", "t", "win", "."]


def test_a_question_is_about_the_clause_of_its_word():
    asked = {said(question(tree("says"), 3, Random(seed))) for seed in range(60)}
    assert asked == {
        "who has a car",
        "what has a car",
        *(f"{wh} does bob have" for wh in ("what", "what car", "which car")),
    }


def links_of(root):
    tokens, links = linked(root, ".")
    return {(tokens[place][:4], tokens[link][:4]) for place, link in enumerate(links) if link >= 0}


def test_links_follow_the_meaning_and_not_the_form():
    paraphrases.passive(root := tree("gave").copy(), Random(0))
    assert links_of(root) == {("ann", "ann"), ("gave", "ann"), ("bob", "gave"), ("tea", "gave")}
    assert {("seen", "them"), ("ann", "seen")} < links_of(tree("seen"))
    for edit in (paraphrases.relative, paraphrases.clause_of_caption, paraphrases.existential):
        assert edit(root := tree("cups"), Random(0))
        assert {("red", "cup"), ("old", "jug"), ("jug", "cup")} < links_of(root)


@pytest.mark.parametrize("name", PARSES)
def test_a_paraphrase_keeps_every_noun_and_leaves_its_source_alone(name):
    assert words.read(words.written(parse(name))) == parse(name)
    before = str(root := tree(name))
    nouns = sorted(word.index for word in root.words() if word.pos in ("NOUN", "PROPN"))
    for seed in range(100):
        copy = paraphrases.paraphrased(root, Random(seed))
        assert sorted(word.index for word in copy.words() if word.pos in ("NOUN", "PROPN")) == nouns
    assert str(root) == before


def test_crossing_arcs_and_several_roots_give_no_tree():
    crossing, rooted = parse("says"), parse("says")
    crossing[0].head, rooted[3].head = 3, -1
    assert tree_of(crossing) is None and tree_of(rooted) is None and tree_of([]) is None
