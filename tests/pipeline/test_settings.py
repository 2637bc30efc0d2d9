"""A setting is read as it was typed, and has its effect or is refused."""

import pytest

from semcomp_platform.recipes.loader import parse_setting


@pytest.mark.parametrize(
    "text", ["#", "C#", "a #b", "Ticket #", "|", ">", ",", "-", ":", "&", "*", "!", " ", "Q1: why"]
)
def test_a_value_is_the_text_as_typed(text):
    assert parse_setting(f"corpus.separator={text}") == {"corpus": {"separator": text}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[a #b, #c, 'd #', 3]", ["a #b", "#c", "d #", 3]),
        ("{Ticket #: #}", {"Ticket #": "#"}),
        ("'3'", "3"),
        ("3", 3),
        (" 0.5 ", 0.5),
        ("false", False),
        ("null", None),
        ("", None),
        ("2024-01-31", "2024-01-31"),
        ("e5#prefix=query: ", "e5#prefix=query: "),
    ],
)
def test_other_values_keep_their_types(text, value):
    assert parse_setting(f"key={text}") == {"key": value}
