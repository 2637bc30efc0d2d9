"""A text's wording: what any copy must repeat, and whether the matcher can judge the rest.

The matcher reads a word as the sum of its pieces, so it cannot be trusted to tell 1234 from 1243, Kowalski from
Kowalska or one emoji from another. Those are compared literally.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple

import pycld2
import regex
from simplemma.strategies.dictionaries import DefaultDictionaryFactory

from semcomp.io.files import read_json
from semcomp.io.paths import as_path
from semcomp.serialization.reference import find_model
from semcomp.text.word_classes import DIGITS

EMBEDDER = "starter-embed-2"
NEGATION = "not"
FUNCTION_WORDS = frozenset(
    "a an the be have do by of to in on at for with from as and that which who whom there it this".split()  # noqa: SIM905
)
"""Lemmas that a passive or a moved phrase may add or drop."""

_NEGATIONS = re.compile(
    r"not?|non|none|never|nor|neither|nobody|nothing|nowhere|without|cannot|\w*n't"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should|ai)nt"
)
_AMOUNTS = re.compile(
    r"hundred|thousand|[mb]illion|trillion|dozen|half|quarter|twice|double|triple|minus|percent"
    r"|\w*seconds?|minute|hour|day|week|month|year|decade|century|(?:hour|dai|week|month|quarter|year|annual)ly"
    r"|today|tonight|tomorrow|yesterday|morning|afternoon|evening|noon|midnight|[ap]m|march|august|summer|autumn|winter"
    r"|(?:kilo|centi|milli|micro)?(?:gram|lit(?:er|re)|met(?:er|re))|(?:kilo|mega|giga|tera)?(?:byte|watt)"
    r"|[kmc][gml]|[kmgt]b|lb|oz|ft|mph|inch|mile|ounce|pound|ton|gallon|(?:tea|table)spoon|dollar|euro|cent|[ivx]{2,}"
)
"""Lemmas of numbers, times and units. To a model, each is very like the others of its kind."""
_LOGICAL = (
    "he him his himself|she her hers herself|all every each|most|few|only|always|less least fewer|or|if|unless|why"
    "|must|should|will shall|may might maybe perhaps possibly|probably likely|almost nearly|partly partially"
)
_CLASSES = {word: words.split()[0] for words in _LOGICAL.split("|") for word in words.split()}
"""Quantifiers, modals and the like change what a sentence claims, but hardly its vectors. Each goes by its class."""

_PLAIN_MARKS = (
    {0xFF01 + place: 0x21 + place for place in range(94)}
    | str.maketrans("‘’ʼ“”„«»。–−", '\'\'\'""""".--')
    | str.maketrans({"…": "...", "—": "--"} | dict.fromkeys("\u00ad\u200b\u2060\ufeff\ufe0f", ""))
)
_OPENING, _CLOSING = "\"'`([¿¡", "\"')].,;:!?"
_DASH = re.compile(r"-+")
_LITERAL = re.compile(r"[:;]['-]?[()\[\]]+|[()]+:|\([$€£]?\d[\d.,]*\)|!=+|\[\]|\(\)|\.\.")
"""An emoticon, an accountant's negative number or an operator, which has more than punctuation in it."""
_SMILE = re.compile(r"[:;]'?[()]+$")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_WORD = r"\p{L}[\p{L}\p{M}]*+(?:'\p{L}{1,2})?"
_WORDS = regex.compile(rf"{_WORD}(?>(?:(?:--?|\.{{2,}}|[,;]){_WORD})*)")
_WORD_OR_MARK = regex.compile(rf"{_WORD}|\P{{L}}+")
_CASED_UNIT = re.compile(r"[KMGT]b")
_OPERATOR = re.compile(r"[={}|\\]|^[<>*+]+$|^--?[A-Za-z]|\w[(\[]|::|->")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_CONTROL = regex.compile(r"\p{C}")
_CODE_SHARE, _STRANGE_SHARE = 1 / 8, 1 / 4
"""Of a text's chunks: with so many operators it is code, and with so many strange words it is not English."""
_LANGUAGE_SAMPLE, _MOST_CACHED, _LONGEST_CACHED = 1000, 300_000, 200


class Chunk(NamedTuple):
    """What stands between two spaces.

    folded:   its tokens, without the case and quotes that copies may differ in
    words:    the lemmas of its words, and anything else but punctuation as it is
    counted:  the numbers, identifiers, signs and negations, which a copy has as often
    rare:     the names, units, logical words and words unknown to the model, which a copy has too
    operator: it looks like code
    strange:  it has a word in lower case that is not English
    """

    folded: str
    words: tuple[str, ...] = ()
    counted: tuple[str, ...] = ()
    rare: tuple[str, ...] = ()
    operator: bool = False
    strange: bool = False


class Wording(NamedTuple):
    """A text's `key` is that of its exact copies. Any other copy has its `literals`, and both are `readable`."""

    key: bytes
    literals: str
    content: str
    readable: bool


def _folded(word: str) -> str:
    """Mixed case tells identifiers and units apart, as mW from MW."""
    plain = word.isupper() or word[1:] == word[1:].lower()
    return word.lower() if plain and not _CASED_UNIT.fullmatch(word) else word


def _lines(code: str) -> str:
    """Case and indentation matter in code."""
    return "\n".join(line.rstrip() for line in code.strip().splitlines() if line.strip())


def _is_english(text: str, strange: bool) -> bool:
    """CLD2 only guesses at a short text, and is believed then if some word is `strange`."""
    text = text[:_LANGUAGE_SAMPLE]
    if not text.isascii() and 4 * len(_OTHER_SCRIPT.findall(text)) > sum(map(str.isalpha, text)):
        return False
    printable = text if text.isprintable() else _CONTROL.sub(" ", text)
    code = pycld2.detect(printable, isPlainText=True, bestEffort=strange)[2][0][1]
    return code == "en" or (code == "un" and not strange)


@cache
def _dictionary() -> tuple[Mapping[str, str], set[str]]:
    """English words' lemmas, and those of the words that the embedder has whole."""
    lemmas = DefaultDictionaryFactory().get_dictionary("en")
    pieces = read_json(as_path(find_model(EMBEDDER).where) / "pieces.json")
    return lemmas, set(filter(None, map(lemmas.get, pieces)))


class Glossary(dict[str, Chunk]):
    """Reads texts for the shipped embedder and its matchers. It keeps the chunks that it has read."""

    def __init__(self) -> None:
        self.lemmas, self.known = _dictionary()

    def __missing__(self, chunk: str) -> Chunk:
        if len(self) > _MOST_CACHED:
            self.clear()
        found = self._chunk(chunk if chunk.isascii() else unicodedata.normalize("NFC", chunk).translate(_PLAIN_MARKS))
        if len(chunk) <= _LONGEST_CACHED:
            self[chunk] = found
        return found

    def _chunk(self, chunk: str) -> Chunk:
        if chunk.isalpha():
            return self._word(chunk)
        if _LITERAL.fullmatch(bare := chunk.rstrip(".,") or chunk):
            return _joined([_literal(bare), *map(Chunk, chunk[len(bare) :])])
        if smile := _SMILE.search(chunk[-20:]):
            return _joined([self._chunk(chunk.removesuffix(smile[0])), _literal(smile[0])])
        chunk = chunk.replace("``", '"').replace("''", '"')
        start = 0 if chunk.lower() in ("'s", "'re", "'ve", "'ll") else len(chunk) - len(chunk.lstrip(_OPENING))
        before, after = chunk[:start], chunk[start + len(core := chunk[start:].rstrip(_CLOSING)) :]
        if core[-1:].isdigit() and after[:1] in ("'", '"') and not before:  # Feet or inches.
            core, after = core + after[0], after[1:]
        if not core or _DASH.fullmatch(core) or core[0] == "'":
            parts = [Chunk(core.lower())]
        elif _WORDS.fullmatch(core):
            parts = [self._word(one) if one[0].isalpha() else Chunk(one) for one in _WORD_OR_MARK.findall(core)]
        else:
            parts = [_literal(core)]
        return _joined([*map(Chunk, before), *parts, *map(Chunk, after)])

    def _word(self, word: str) -> Chunk:
        lower = (folded := _folded(word)).lower()
        if lower == "won't" or lower.endswith("'ll"):
            return _joined([self._word("not" if lower == "won't" else word[:-3]), self._word("will")])
        if _NEGATIONS.fullmatch(lower):
            return Chunk(lower, (NEGATION,), (NEGATION,))
        if number := DIGITS.get(lower):
            return Chunk(lower, (number,), (number,))
        stem, written = lower.partition("'")[0], folded.partition("'")[0]
        if kind := _CLASSES.get(stem):
            return Chunk(lower, (kind,), rare=(kind,))
        lemma = "I" if stem == "i" else self.lemmas.get(stem)
        is_letter = len(stem) == 1 and stem not in "ai"
        if not lemma or written != stem or is_letter or not (lemma.islower() or lemma == "I"):
            return Chunk(folded, (written,), rare=(written,), strange=not lemma and word.islower())
        is_rare = (lemma not in self.known and lemma != "I") or _AMOUNTS.fullmatch(lemma)
        return Chunk(folded, (lemma,), rare=(lemma,) if is_rare else ())

    def wording(self, text: str) -> Wording | None:
        """None for a blank text."""
        if not (chunks := list(map(self.__getitem__, text.split()))):
            return None
        folded, words, counted, rare, operators, strange = zip(*chunks, strict=True)
        if not (key := " ".join(filter(None, folded))):
            return None
        is_code = sum(operators) >= _CODE_SHARE * len(chunks)
        key = "\n" + _lines(text) if is_code else key.rstrip(" .!") or key
        is_foreign = sum(strange) >= max(2, _STRANGE_SHARE * len(chunks))
        content = set(chain.from_iterable(words)) - FUNCTION_WORDS
        return Wording(
            hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=16).digest(),
            literals_of(counted, rare),
            " ".join(sorted(content)),
            any(map(str.isalpha, content)) and not (is_code or is_foreign) and _is_english(text, any(strange)),
        )


def literals_of(counted: Iterable[tuple[str, ...]], rare: Iterable[tuple[str, ...]]) -> str:
    return " ".join([*sorted(chain.from_iterable(counted)), *sorted(set(chain.from_iterable(rare)))])


def _literal(token: str) -> Chunk:
    folded = _folded(token)
    word = folded.replace(",", "") if _THOUSANDS.fullmatch(token) else folded
    return Chunk(folded, (word,), (word,), operator=bool(_OPERATOR.search(token)) and "://" not in token)


def _joined(parts: list[Chunk]) -> Chunk:
    folded, words, counted, rare, operators, strange = zip(*parts, strict=True)
    words, counted, rare = (tuple(chain.from_iterable(values)) for values in (words, counted, rare))
    return Chunk(" ".join(filter(None, folded)), words, counted, rare, any(operators), any(strange))
