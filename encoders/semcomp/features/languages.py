"""The languages of a corpus, as CLD2 finds them or a user names them, and which of them each script is read in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import regex

from semcomp.errors import UserError

Shares = Mapping[str, float]
"""Each language's share of a corpus, by its ISO 639 code."""

SAMPLE, SAMPLE_CHARACTERS = 256, 1000
"""So many texts are read, and so much of each."""
_SHORT = 40
"""Of fewer characters, CLD2 too often names a wrong language."""
LEAST_SHARE, MOST_LANGUAGES = 0.1, 4
"""Of the text in one script."""
_PRIOR = 0.02
"""The share that each script's first language has unseen."""

_SCRIPTS = {
    "LATIN": "en",
    "CYRILLIC": "ru uk be bg mk sr kk ky tg mn tt ba ab",
    "ARABIC": "ar fa ur ps sd ug ku ks",
    "DEVANAGARI": "hi ne mr sa bh",
    "HEBREW": "he yi",
    "GREEK": "el",
    "ARMENIAN": "hy",
    "TAMIL": "ta",
    "OTHER": "zh ja ko th lo km my bo dz bn as pa gu or te kn ml si ka am ti dv syr chr iu lif",
}
_SCRIPT_OF = {code: [script] for script, codes in _SCRIPTS.items() for code in codes.split()}
_SCRIPT_OF["sr"].append("LATIN")
_RENAMED = {"iw": "he", "jw": "jv", "nb": "no"}
_UNKNOWN = ("un", "xx", "xxx")
_UNREADABLE = regex.compile(r"\p{C}")
"""CLD2 refuses a text with a control character or a noncharacter."""


def _plain(code: str) -> str:
    code = code.replace("_", "-").partition("-")[0]
    return _RENAMED.get(code, code)


def _detected(text: str) -> dict[str, float]:
    """CLD2 leaves out a language that it is unsure of, and gives its text as unknown."""
    import pycld2

    *_, found = pycld2.detect(text if text.isprintable() else _UNREADABLE.sub(" ", text), isPlainText=True)
    percents = {_plain(code): percent for _, code, percent, _ in found if percent and _plain(code) not in _UNKNOWN}
    return {code: percent / sum(percents.values()) for code, percent in percents.items()}


def languages_of(texts: Iterable[str | None]) -> dict[str, float]:
    """From an even sample. Texts too short to tell are judged together, and failing that are taken for English."""
    count = min(SAMPLE, len(kept := list(filter(None, texts))))
    shares, short = Counter[str](), []
    for text in (kept[place * len(kept) // count][:SAMPLE_CHARACTERS] for place in range(count)):
        shares.update(found := _detected(text) if len(text) >= _SHORT else {})
        if not found:
            short.append(text)
    shares.update({code: share * len(short) for code, share in (_detected(" ".join(short)) or {"en": 1}).items()})
    return {code: round(share / count, 4) for code, share in shares.most_common() if share}


def named_languages(names: str | Sequence[str]) -> dict[str, float]:
    """From codes or English names, such as `de`, `pt-BR` or `german,french`."""
    import pycld2

    known = {name.lower(): _plain(code) for name, code in pycld2.LANGUAGES if _plain(code) not in _UNKNOWN}
    codes = []
    for name in ",".join(map(str, names if isinstance(names, list | tuple) else [names])).lower().split(","):
        if (code := known.get(name.strip(), _plain(name.strip()))) not in known.values():
            raise UserError(f"There is no language {name!r}; give an ISO 639-1 code such as de, or several as de,fr.")
        codes.append(code)
    shares = {code: 1 / len(set(codes)) for code in codes}
    if not shares.keys() <= {code for kept in by_script(shares).values() for code in kept} | {*_codes("OTHER")}:
        raise UserError(f"Keyword search takes {MOST_LANGUAGES} languages of one script at most; name fewer.")
    return shares


def _codes(script: str) -> list[str]:
    return _SCRIPTS[script].split()


def by_script(shares: Shares) -> dict[str, list[str]]:
    """The languages of each script that has a stemmer, the commonest first. A script goes by its letters' names."""
    found = {script: Counter({_codes(script)[0]: _PRIOR}) for script in _SCRIPTS}
    for code, share in shares.items():
        for script in _SCRIPT_OF.get(code, ["LATIN"]):
            found[script].update({code: share})
    return {
        script: [code for code, share in counts.most_common(MOST_LANGUAGES) if share >= LEAST_SHARE * counts.total()]
        or [counts.most_common(1)[0][0]]
        for script, counts in found.items()
        if script != "OTHER"
    }
