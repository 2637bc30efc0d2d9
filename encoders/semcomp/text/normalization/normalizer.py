"""The normaliser, which gives the respellings of a text one spelling before any tokenizer splits it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from string import ascii_letters, digits

from tokenizers import Regex
from tokenizers.normalizers import NFC, Replace, Sequence

from semcomp.text.normalization.rules import BARE, CHARACTERS, ENTITIES, STAGES, Step
from semcomp.text.normalization.surrogates import without_surrogates

_TABLE = str.maketrans(CHARACTERS)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
SUSPECT_MARKS = "*/<_`~"
"""One of these can call for a stage by itself; of other marks it takes three."""
_MARKS = re.compile(rf"[!-/:-@\[-`{{-~](?:(?<=[{SUSPECT_MARKS}])| ?[!-/:-@\[-`{{-~] ?[!-/:-@\[-`{{-~])")
_ONLY_WORDS = bytes(ord(chr(byte).lower() if chr(byte) in ascii_letters + digits else " ") for byte in range(256))
CONTRACTED = frozenset(word.encode() for word in [*BARE, "nt", "t"])
_ON_WORDS = ("negations", "clitics")


def _replacements(steps: Iterable[Step]) -> list[Replace]:
    return [Replace(Regex(pattern), content) for pattern, content in steps]


def _plain_characters(found: re.Match[str]) -> str:
    return without_surrogates(found[0]).translate(_TABLE)


class Normalizer:
    """`pipeline` defines it. A call gives the same text, but runs only those stages that could change this one."""

    def __init__(self, without: tuple[str, ...]) -> None:
        self._kept = [stage for stage in STAGES if stage.name not in without]
        self._entities = Sequence(_replacements(ENTITIES.steps))
        self._stages = [(stage, Sequence(_replacements(stage.steps))) for stage in self._kept]

    @cached_property
    def pipeline(self) -> Sequence:
        """Every step, as a `tokenizer.json` holds them."""
        spellings = defaultdict[str, str](str)
        for character, plain in CHARACTERS.items():
            spellings[plain] += character
        characters = [(f"[{variants}]", plain) for plain, variants in spellings.items()]
        later = [step for stage in self._kept for step in stage.steps]
        return Sequence([*_replacements(ENTITIES.steps + characters), NFC(), *_replacements(later)])

    def __call__(self, text: str) -> str:
        if "&" in text and ENTITIES.needed(text):
            text = self._entities.normalize_str(without_surrogates(text))
        if not text.isascii():
            text = _NOT_ASCII.sub(_plain_characters, text)
            if not unicodedata.is_normalized("NFC", text):
                text = NFC().normalize_str(text)
        marks = not text.isascii() or _MARKS.search(text)
        words = _has_contraction(text)
        if marks or words:
            for stage, steps in self._stages:
                if (words if stage.name in _ON_WORDS else marks) and stage.needed(text):
                    text = steps.normalize_str(text)
                    marks = words = True
        return text


def _has_contraction(text: str) -> bool:
    return not CONTRACTED.isdisjoint(text.encode().translate(_ONLY_WORDS).split())


@cache
def normalizer(without: tuple[str, ...] = ()) -> Normalizer:
    """`without` names stages to leave out."""
    return Normalizer(without)
