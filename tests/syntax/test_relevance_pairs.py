"""The queries and passages that a matcher's relevance head learns from."""

from random import Random

import numpy as np
import pyarrow as pa
from scipy.special import expit

from semcomp.syntax import words
from semcomp.syntax.negation import Negator
from semcomp.tasks.matching.negated_questions import Asker
from semcomp.tasks.matching.relevance_pairs import TEMPERATURE, RelevanceGroups
from semcomp.text.tokenizers.basic import BASIC
from support.parses import parse, tree
from support.transformer import save_cross_encoder

PREFIXED, ANTONYMS = {"wise": "unwise"}, {"wise": ["foolish"]}


def denies(tokens):
    return sum(word in ("not", "never", "no", "unwise", "foolish") for word in tokens) % 2


def test_each_question_has_the_polarity_of_its_own_answer_however_each_is_negated():
    asker = Asker(Negator(PREFIXED), ANTONYMS)
    made = [one for seed in range(60) if (one := asker.of_tree(tree("wise"), Random(seed)))]
    assert all([*map(denies, one.questions)] == [*map(denies, one.sentences)] == [0, 1] for one in made)
    assert any("foolish" in one.questions[1] and "not" in one.sentences[1] for one in made)
    assert any("not" in one.questions[0] for one in made)


def test_questions_about_an_edit_differ_as_the_sentences_do():
    first, second = (BASIC.split(f"The old mill was {fate} in 1920.", 20) for fate in ("sold", "burnt down"))
    made = Asker(Negator({}), {}).of_edit(first, second, None, Random(0))
    assert " ".join(made.questions[0]).replace("sold", "burnt down") == " ".join(made.questions[1])
    assert made.sentences == [first, second]
    assert Asker(Negator({}), {}).of_edit(first, first, None, Random(0)) is None


def test_groups_for_search_have_the_teachers_scores_and_follow_from_the_shard(tmp_path):
    real, text = save_cross_encoder(tmp_path), "Ann is wise"
    row = {"text": text, "tokens": BASIC.split(text, 9), "dependencies": words.written(parse("wise"))}
    rows = pa.Table.from_pylist([row | {"passage": f"Good film {number}. {text}. Dull plot."} for number in range(30)])
    made = RelevanceGroups(PREFIXED, ANTONYMS, str(tmp_path)).compute(rows).to_pylist()
    groups = [group for of_row in made for group in of_row]
    assert {group["kind"] for group in groups} == {"negation", "search"}
    search = next(group for group in groups if group["kind"] == "search")
    logits = real.predict([(search["queries"][0], one) for one in search["passages"]], activation_fn=lambda x: x)
    np.testing.assert_allclose(search["targets"], expit(logits / TEMPERATURE), atol=0.02)
    assert RelevanceGroups(PREFIXED, ANTONYMS, str(tmp_path)).compute(rows).to_pylist() == made
    untaught = RelevanceGroups(PREFIXED, ANTONYMS).compute(rows).to_pylist()
    assert {group["kind"] for of_row in untaught for group in of_row} == {"negation"}
