"""The edits that a matcher learns from, and the scores that they get."""

from math import isnan
from random import Random

import pyarrow as pa
import pytest

from semcomp.syntax.words import written
from semcomp.tasks.matching import changes, rewording
from semcomp.tasks.matching.contrasts import MatchContrasts
from semcomp.tasks.matching.groups import SAME
from semcomp.tasks.matching.lexicon import Lexicon
from semcomp.tasks.matching.targets import edited_score
from support.distillation import write_antonyms
from support.parses import PARSES, parse, tree


def results(edit, name):
    edited = [(tree(name), Random(seed)) for seed in range(30)]
    return {str(root) for root, chance in edited if edit(root, chance)}


def test_like_words_change_places_unless_that_changes_nothing():
    assert results(changes.swap, "gave") == {"bob gave ann tea"}
    assert results(changes.swap, "cups") == {"a old cup behind an red jug", "a red jug behind an old cup"}
    assert results(changes.swap, "pair") == {"rome and bob slept in ann", "ann and rome slept in bob"}


def test_a_word_gives_way_to_one_that_says_something_else():
    lexicon = Lexicon({}, {}, {"cup": ["mug", "chalice"]}, {"old": ["new"]}, {})
    changer = changes.Changer(lexicon, [], {("mug", "NOUN")})
    assert results(changer.sister, "cups") == {"a red mug behind an old jug"}
    assert results(changer.antonym, "cups") == {"a red cup behind an new jug"}
    assert results(changer.negation, "won") == {"ann won"}
    assert results(changes.exclusive, "chase") == {f"the dogs chase {one}" for one in ("her", "them", "me", "us")}


@pytest.mark.parametrize("number", ["1999", "three", "second"])
def test_a_number_becomes_another_of_its_kind(number):
    for seed in range(20):
        (root := tree("gave")).right[-1].form = number
        assert changes.number(root, Random(seed))
        assert (new := root.right[-1].form) != number and new.isdigit() == number.isdigit()


def test_retyping_keeps_the_numbers_and_the_date():
    tokens = ["it", "is", "not", "3", ",", "000", "on", "12", "may"]
    found = {" ".join(rewording.retyped(tokens, Random(seed))) for seed in range(300)}
    assert {"it is not 3000 on 12 may", "it isn ' t 3 , 000 on may 12 ,", "it is not 3000 on twelve may"} <= found


def test_the_more_has_changed_the_lower_the_score():
    first = ["the", "dog", "chased", "the", "boy", "home"]
    one, two = [*first[:-1], "away"], ["the", "cat", *first[2:-1], "away"]
    assert edited_score(first, one, (0.2, 0.6)) == pytest.approx(0.5)
    assert edited_score(first, two, (0.2, 0.6)) == pytest.approx(0.4)


def test_a_group_sets_rewordings_above_changes_and_follows_from_its_shard(tmp_path):
    rows = pa.table({"dependencies": ["", *(written(parse(name)) for name in PARSES)]})
    made = (column := MatchContrasts(write_antonyms(tmp_path), 20)).compute(rows).to_pylist()
    assert not made[0] and str(column.compute(rows).to_pylist()) == str(made)
    groups = [group for row in made for group in row]
    assert {"roles", "voice", "swap", "negation", "name", "omission"} <= {group["kind"] for group in groups}
    for group in groups:
        (first, second), (same, changed, changed_too, same_too) = group["queries"], group["targets"]
        assert first != second and set(group["changed"]) <= {*first.split(), *second.split()}
        assert max(changed, changed_too) < SAME and all(isnan(one) or one >= SAME for one in (same, same_too))
