import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcomp.registry import TOKENIZERS
from semcomp.sentences import cut_by_tokens
from semcomp.text.tokens import detokenize

tokenize = TOKENIZERS.build("treebank")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't go, it's bad.", "Do n't go , it 's bad ."),
        ("DON’T, I can’t; you cannot", "DO N'T , I ca n't ; you can not"),
        ('“Great” and "awful"', "`` Great '' and `` awful ''"),
        ("a ‘so-called’ hit… (really!)", "a ` so-called ' hit ... ( really ! )"),
        ("cafe\u0301 cliche\u0301s", "café clichés"),
        ("Mr. Smith paid $1,000.50 in the U.S. in the '70s", "Mr. Smith paid $ 1,000.50 in the U.S. in the '70s"),
        ("slow—very\u00a0slow\tand/or\nlong", "slow -- very slow and/or long"),
        ("\u200b \ufeff", ""),
    ],
)
def test_raw_text_is_split_as_the_treebank_was(text, tokens):
    assert tokenize(text) == (tokens.split(), False)


def test_detokenizing_gives_text_that_splits_the_same_way():
    tokens = ["It", "is", "n't", "``", "fun", "''", ",", "is", "it", "(", "for", "$", "5", ")", "?"]
    assert detokenize(tokens) == 'It isn\'t "fun", is it (for $5)?'
    assert tokenize(detokenize(tokens))[0] == tokens


@given(st.text(st.characters(codec="ascii", exclude_characters="\"'`"), max_size=40))
def test_no_character_is_lost(text):
    assert "".join(tokenize(text)[0]) == "".join(text.split())


def test_the_length_limit_is_reported():
    assert tokenize("word " * 512) == (["word"] * 512, False)
    assert tokenize("word " * 1000) == (["word"] * 512, True)


def test_batches_are_cut_by_tokens():
    assert [(run.start, run.stop) for run in cut_by_tokens([3, 4, 1000, 5, 5, 1], 10)] == [
        (0, 2),
        (2, 3),
        (3, 5),
        (5, 6),
    ]
