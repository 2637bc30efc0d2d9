"""Version 1 of the normaliser's rules. Stored models depend on each of them, so a change is a new version.

A step's pattern is in Oniguruma's syntax, for `tokenizers.normalizers.Replace`. That cannot copy a group into its
replacement, so a step matches only what it changes: `\\K` drops what came before from the match. No pattern looks
further than a fixed distance without consuming what it has passed, which keeps every one linear. In this syntax
`x{1,9}+` is a nested repeat, and exponential; the possessive form is `(?>x{1,9})`.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from html.entities import html5
from typing import NamedTuple

Step = tuple[str, str]
"""A pattern, and what takes its place."""


class Stage(NamedTuple):
    """`needed` is true of every text that the steps would change, and is much quicker than they are."""

    name: str
    needed: Callable[[str], object]
    steps: list[Step]


def _between(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# Characters

_CLOSER = "\ufdd0"
"""A noncharacter, which stands for the end of an emphasis from one step to the next."""
_INVISIBLE = "\u00ad\u034f\u061c\u180e\u200c\u200e\u200f\ufeff\u20e3" + _CLOSER
_INVISIBLE += _between(0x202A, 0x202E) + _between(0x2060, 0x2064) + _between(0x2066, 0x2069) + _between(0xFE00, 0xFE0F)
_SPACES = "\u00a0\u202f\u205f\u3000" + _between(0x2000, 0x200B)
_STYLED = (
    _between(0xFB00, 0xFB06) + _between(0xFF01, 0xFF5E) + _between(0x1D400, 0x1D7FF) + "Ĳĳſℂℊℋℌℍℎℐℑℒℕℙℚℛℜℝℤℨℬℭℯℰℱℳℴ…"
)

CHARACTERS: dict[str, str] = (
    {styled: plain for styled in _STYLED if (plain := unicodedata.normalize("NFKC", styled)).isascii()}
    | dict.fromkeys("‘’‛ʼʻʹ´′", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys(_SPACES, " ")
    | dict.fromkeys(_INVISIBLE, "")
)
"""NFKC as a whole would also change what is meant: it makes 102 of 10², and 21⁄2 of 2½."""


def _entity(character: str) -> Step:
    names = sorted(name[:-1] for name, value in html5.items() if value == character and name.endswith(";"))
    return f"&(?:{'|'.join(names)}|#0{{0,3}}{ord(character)}|(?i:#x0{{0,3}}{ord(character):x}));", character


_ENTITIES = [_entity(character) for character in "&<>\"'/\u00a0‘’“”…–—é"]
ENTITIES = Stage("entities", re.compile(r"&#?\w{1,24};").search, _ENTITIES)

# Markup

LONGEST_TAG = 1000
_INLINE = "a abbr b big code del em font i ins mark s small span strike strong sub sup tt u wbr"
_BLOCK = "article blockquote body br center dd div dl dt figcaption figure footer h[1-6] head header hr html iframe img"
_BLOCK += " li link meta nav ol p pre section table tbody td th thead title tr ul"


def _tag(names: str) -> str:
    """Attributes start with a name and `=`, so that `a<b and c>d` is no tag."""
    return rf"</?(?i:{'|'.join(names.split())})(?:\s{{1,9}}[\w:-]{{1,40}}=(?>[^<>]{{0,900}})|\s?/?)>"


_EMPHASIS = r"(?>\*{1,3}|_{1,3}|~~)"
_OPENER = rf"""(?<![^\s(\[{{"'>—–-]){_EMPHASIS}{{1,2}}(?=["']?[\p{{L}}\p{{N}}])"""
_MARKUP = [(rf"{_tag(_BLOCK)}|<!(?:--|(?i:doctype))(?>[^<>]{{0,900}})>", " "), (_tag(_INLINE), "")]
_EMPHASES = [
    (rf"{_OPENER}(?>[^*_~\n]{{1,300}})(?<=\S)\K{_EMPHASIS}{{1,2}}(?![\p{{L}}\p{{N}}*_~])", _CLOSER),
    (rf"{_OPENER}(?=(?>[^*_~\n{_CLOSER}]{{1,300}}){_CLOSER})", ""),
    (_CLOSER, ""),
]

# Words joined by a slash, but for those in an address or a path, and for `and/or`, which treebanks keep whole.

_WORD_START = r"(?:(?<![\w./\\@#:=?&%~+-])|(?<=\.\.|--)|\G)"
_SLASH = rf"{_WORD_START}(?!(?i:and/or)\b)\p{{L}}(?>[\p{{L}}'-]{{1,40}})\K/(?=\p{{L}}{{2}})"

# Contractions

NEGATED = "ai are could dare did do does had has have is might must need ought sha should was were would"
_ALSO_WORDS = "ca wo"
_BEFORE_A_NOUN = "a an the his her its my our your their of am is are was were be been"
CLITICS = {
    "s": "he she that there here what where who",
    "re": "you they",
    "ve": "i you we they who could would should might must",
    "ll": "you they it that",
    "d": "you they",
}
"""With no apostrophe, none of these is a word, as `were`, `well`, `ill` and `shed` are."""


def _any_case(letters: str) -> str:
    """A look-behind cannot ignore case, for ß would stand for two letters."""
    return "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in letters)


def _words(words: Iterable[str], ending: str = "") -> str:
    return "|".join(rf"\b{_any_case(word + ending)}" for word in words)


def _apostrophe_before(letter: str, rest: str, context: str) -> list[Step]:
    return [(rf"{case}(?={_any_case(rest)}\b){context}", f"'{case}") for case in (letter, letter.upper())]


_STEMS = f"{NEGATED} {_ALSO_WORDS}".split()
_APOSTROPHE = "(?: ?''? ?)"
_NOUNS = _words(f"{before} {stem}nt" for before in _BEFORE_A_NOUN.split() for stem in _ALSO_WORDS.split())
_NEGATIONS = [
    (rf"(?=[ '])(?<={_words(_STEMS)})(?:{_APOSTROPHE}(?=[nN]'?[tT]\b)| (?=nt\b|[nN]{_APOSTROPHE}[tT]\b))", ""),
    (rf"(?=[ '])(?<={_words(_STEMS, 'n')})(?:(?!'[tT]){_APOSTROPHE}(?=[tT]\b)| (?=t\b(?!-)))", ""),
    *_apostrophe_before("t", "", f"(?<={_words(_STEMS, 'nt')})(?<!{_NOUNS})"),
]
_AFTER_IT_IS = r"(?= (?i:a|an|the|not|been|also|like|so|too)(?![\w-]))"
_CLITICS = [(r"m\b(?<=\b[iI]m)", "'m"), *_apostrophe_before("s", "", f"(?<={_words(['its'])}){_AFTER_IT_IS}")] + [
    step
    for clitic, hosts in CLITICS.items()
    for step in _apostrophe_before(clitic[0], clitic[1:], f"(?<={_words(hosts.split(), clitic[0])})")
]
_BARE_CLITICS = ["im", "its", *(host + clitic for clitic, hosts in CLITICS.items() for host in hosts.split())]
BARE = frozenset([*_BARE_CLITICS, *(f"{stem}nt" for stem in _STEMS)])
"""The contractions that are mended, as they are spelt with no apostrophe."""

# Emoji

PICTURES = "\u203c\u2049\u2122\u2139\u2194-\u21aa\u2300-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935\u2b00-\u2bff\u3030\u303d"
PICTURES += "\u3297\u3299\U0001f000-\U0001f1e5\U0001f200-\U0001f3fa\U0001f400-\U0001faff"
FLAG_LETTERS, TONES, TAGS, JOINER = "\U0001f1e6-\U0001f1ff", "\U0001f3fb-\U0001f3ff", "\U000e0020-\U000e007f", "\u200d"
_EMOJI = PICTURES + FLAG_LETTERS + TONES + TAGS
_APART = r"\s!-/:-@\[-^`{-~"
"""What every tokenizer parts from an emoji already. A space after a quote would turn that into a closing one."""
_STRAY = [(rf"(?<![{PICTURES}{TONES}]){JOINER}|{JOINER}(?![{PICTURES}])", ""), (r"(?<=\p{M}{30})\p{M}++", "")]
_EMOJI_EDGES = [
    rf"(?<=[^{_APART}{JOINER}])(?=[{PICTURES}])",
    rf"(?<=[^{_APART}{FLAG_LETTERS}])(?=[{FLAG_LETTERS}])",
    rf"(?<=[^{_APART}{PICTURES}])(?=[{TONES}])",
    rf"(?<=[{_EMOJI}])(?=[^{_APART}{JOINER}{_EMOJI}\p{{M}}])",
]
_EMOJI_STEPS = [("|".join(_EMOJI_EDGES), " "), (rf"[{FLAG_LETTERS}]{{2}}\K(?=[{FLAG_LETTERS}])", " ")]

# Runs of marks

_STARS = "*★☆⭐"
_MARK = rf"[[\p{{P}}\p{{S}}]&&[^{_EMOJI}]]"
_PICTURE = rf"[{_EMOJI}](?>[{_EMOJI}{JOINER}]{{0,12}})"
_RUNS = [
    (rf"\*\K(?: ?\*){{4,}}|([{_STARS}])\K(?: ?\1){{5,}}", ""),
    (r"\.\.\.\K\.++|\. \. \.\K(?: \.)++|--\K-++", ""),
    (rf"(?![.{_STARS}-])({_MARK})\K\1{{2,}}", ""),
    (r"[!?]{2}\K[!?]{2,}", ""),
    (rf"(?!([{_STARS}]) ?\1 ?\1)({_MARK}{{1,4}}?)\K(?: ?\2){{3,}}", ""),
    (rf"[{_MARK}&&[^<>]]{{3}}\K[{_MARK}&&[^<>]]{{5,}}", ""),
    (rf"(?![{_STARS}])({_PICTURE}) \1 \1\K(?: \1(?![{_EMOJI}{JOINER}]))++", ""),
]

STAGES = [
    Stage("stray marks", re.compile(rf"[^\w\x00-\u02ff](?:(?<={JOINER})|\W{{30}})").search, _STRAY),
    Stage("markup", re.compile("<[!/A-Za-z]").search, _MARKUP),
    Stage("emphasis", re.compile("[*_~].{1,300}?[*_~]").search, _EMPHASES),
    Stage("backticks", re.compile("`").search, [(r"(?<=[^\s`])`(?!`)|(?<!`)`(?=[^\s`])|(?<=[nN] )`(?= [tT]\b)", "'")]),
    Stage("slashes", re.compile(r"/[^\s\d/]{2}").search, [(_SLASH, " / ")]),
    Stage(
        "negations",
        re.compile(rf"(?i)\b(?:{'|'.join(_STEMS)})(?!n't)[ ']{{0,4}}n[ ']{{0,4}}t(?![a-z])", re.ASCII).search,
        _NEGATIONS,
    ),
    Stage("clitics", re.compile(rf"(?i)\b(?:{'|'.join(_BARE_CLITICS)})\b", re.ASCII).search, _CLITICS),
    Stage("emoji", re.compile(f"[{_EMOJI}]").search, _EMOJI_STEPS),
    Stage("runs", re.compile(r"[^\sA-Za-z0-9](?: ?[^\sA-Za-z0-9]){2}").search, _RUNS),
]
"""They follow `ENTITIES`, `CHARACTERS` and NFC."""
