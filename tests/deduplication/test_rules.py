"""What is decided with no model: exact copies, literals, readability, and the passages that the matcher is given."""

import pytest

from semcomp_platform.batch.deduplication.comparing import MOST_WORDS, differing_passages
from semcomp_platform.batch.deduplication.passages import sentences
from semcomp_platform.batch.deduplication.wording import Glossary

LEXICON = Glossary()
STORY = [f"The {animal} walked slowly along the river and looked for food." for animal in ("fox", "bear", "wolf")] * 50


def passages(first, second):
    return differing_passages(sentences(first, LEXICON), sentences(second, LEXICON), LEXICON)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It’s “fine”, thanks.", '  it\'s "FINE" ,\nthanks'),
        ("Der Hund beißt den Mann.", "der hund beißt den mann"),
        ("Caf\u00e9 ouvert", "Cafe\u0301 ou\u00advert!"),
        ("今天天气很好。", "今天天气很好"),
        ("x = f(y)  \r\n", "x = f(y)"),
    ],
)
def test_exact_copies_may_differ_in_case_spacing_and_quotes(first, second):
    assert LEXICON.wording(first).key == LEXICON.wording(second).key


@pytest.mark.parametrize(
    "pair",
    [
        "Order 1234 shipped|Order 1243 shipped",
        "It costs 1.5|It costs 15",
        "It costs .5|It costs 5",
        "It is -5 outside|It is 5 outside",
        "We pay $5|We pay €5",
        "The balance is (500).|The balance is 500.",
        "It is 6' long|It is 6\" long",
        "The area is 10²|The area is 102",
        "Take 5 mg|Take 5 kg",
        "It draws 5 mW|It draws 5 MW",
        "Wait two days|Wait two weeks",
        "Wait twenty days|Wait twenty-one days",
        "Come on monday|Come on tuesday",
        "We use C++|We use C#",
        "The code is aB3x|The code is Ab3X",
        "Choose plan B|Choose plan C",
        "Great service 😀|Great service 😡",
        "Great service:)|Great service:(",
        "Alice paid|Mary paid",
        "He paid|She paid",
        "You must sign|You may sign",
        "It is safe|It is probably safe",
        "We pay|We'll pay",
        "Bring a pen and paper|Bring a pen or paper",
        "Ask Kowalski|Ask Kowalska",
        "Take hydroxyzine|Take hydralazine",
        "The sign says 出口|The sign says 入口",
        "It is safe|It isn't safe",
        "It is not safe|It is not not safe",
        "Tea with milk|Tea without milk",
    ],
)
def test_a_copy_has_the_same_literals(pair):
    first, second = map(LEXICON.wording, pair.split("|"))
    assert first.key != second.key and first.literals != second.literals


@pytest.mark.parametrize(
    "pair",
    [
        "Move it from savings to checking|Move it from checking to savings",
        "The dog bit a man|The man bit a dog",
        "It rose from 3 to 5|It went up from 5 to 3",
        "It is fast but not cheap|It is not fast, though it is cheap",
        "The door is locked.|Is the door locked?",
        "Where was it sent|When was it sent",
        "The server is down|The server was down",
        "Kowalski hired Oyelaran|Kowalski was hired by Oyelaran",
        "The drug is safe|The drug is safe for adults",
        "The tenant pays for repairs|The landlord pays for repairs",
        "Imports rose last year|Exports rose last year",
        "The lock is reliable|The lock is unreliable",
        "We bank with Chase|We bank with Ally",
        "It is big. It is not red.|It is not big. It is red.",
        "It broke. I want a refund.|It has broken.",
        "Run this. x = a - b|Run this. x = b - a",
    ],
)
def test_rules_part_these(pair):
    assert passages(*pair.split("|")) is None


@pytest.mark.parametrize(
    "pair",
    [
        "Kowalski didn't hire Dr. Oyelaran|Dr. Oyelaran was not hired by Kowalski",
        "In 1990 he sold 1,000 cars|He sold 1000 cars in 1990",
        "Three cats and dogs play|3 dogs and cats play",
        "It broke. We left.|It broke, and we left.",
    ],
)
def test_the_matcher_decides_these(pair):
    assert passages(*pair.split("|")) == [tuple(pair.split("|"))]


def test_what_is_readable():
    others = ["El perro muerde al hombre en la calle", "Собака кусает человека", "if a > b: return a", "👍", "?!"]
    assert not any(LEXICON.wording(text).readable for text in others)
    assert all(LEXICON.wording(text).readable for text in ["Order #A-17 shipped 👍", "Kowalski hired Oyelaran"])
    assert [LEXICON.wording(text) for text in ("", " \n", "\u200b")] == [None] * 3
    assert LEXICON.wording("if a:\n  b()\nc()").key != LEXICON.wording("if a:\n  b()\n  c()").key


def test_a_long_text_is_compared_by_the_sentences_that_differ():
    story, other = " ".join(STORY), "The bear went slowly along the river and looked for food."
    assert passages(story, " ".join([*STORY[:100], other, *STORY[101:]])) == [(STORY[100], other)]
    assert passages(story, " ".join([*STORY[:100], "Then it rained.", *STORY[100:]])) is None


def test_a_long_sentence_is_compared_around_its_changes():
    words = " ".join(STORY).replace(".", "").lower().split()
    ((first, second),) = passages(" ".join(words), " ".join([*words[:892], "dog", *words[893:]]))
    assert len(first.split()) == 25 and second.split()[12] == "dog"
    assert passages(" ".join(words), " ".join([*words[:900], *["very"] * MOST_WORDS, *words[900:]])) is None
