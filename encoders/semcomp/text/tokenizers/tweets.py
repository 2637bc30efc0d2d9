"""The tokens of tweets."""

import re
import unicodedata

from semcomp.text.tokens import INVISIBLE, TREEBANK_TOKEN, WRITTEN_AS, Tokenizer

MENTION, LINK = "@user", "http://url"

_PLAIN = str.maketrans(
    dict.fromkeys("‘’ʼ´", "'")
    | dict.fromkeys("“„”", '"')
    | {"…": "...", "—": "--", "–": "--"}
    | dict.fromkeys(f"{INVISIBLE}\ufe0e\ufe0f", "")
)
_LINK = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
_MENTION = re.compile(r"(?<!\w)@\w+")
_ELONGATED = re.compile(r"([^\d.\s])\1\1+")
_DOTS = re.compile(r"\.{4,}")
_WRITTEN_AS = WRITTEN_AS | {LINK: f"(?i:{_LINK.pattern})", MENTION: r"@\w+", "...": r"\.{3,}|…", "--": "--+|[—–]+"}

HAPPY = r"(?-i:[:;=]'?-?(?:[)\]]+|D+(?!\w))|(?<!\S)\(-?:(?!\S)|\^_*\^|<3+(?!\d))"
SAD = r"(?-i:[:=]'?-?[(\[]+|(?<!\S)\)-?:(?!\S)|</3+(?!\d))"
_OTHER = r"[:;=]-?[/\\|*$@pos3]{1,2}(?!\w)|;-?\(+|-_+-|>[._]<"
_TONE = "[\U0001f3fb-\U0001f3ff]"
_EMOJI = rf"[\U0001f1e6-\U0001f1ff]{{2}}|[^\w\s\x00-\u2100]{_TONE}?(?:\u200d\S{_TONE}?)*"
_TOKEN = re.compile(
    f"{LINK} | {MENTION} | \\#\\w+ | {HAPPY} | {SAD} | {_OTHER} | {_EMOJI} | {TREEBANK_TOKEN.pattern}",
    TREEBANK_TOKEN.flags,
)


def normalised(text: str) -> str:
    """Every mention and link alike, and no character three times in a row, but for digits and `...`."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    if "@" in (text := _LINK.sub(f" {LINK} ", text)):
        text = _MENTION.sub(MENTION, text)
    return _ELONGATED.sub(r"\1\1", _DOTS.sub("...", text) if "...." in text else text)


def token_spans(text: str) -> list[re.Match[str]]:
    """Of a text that is `normalised`."""
    return list(_TOKEN.finditer(text))


class TweetTokenizer(Tokenizer):
    """Words as the treebank's tokenizer has them. A hashtag, an emoticon or an emoji is one token."""

    skipped_stages = ("emoji", "runs")

    def split(self, text: str, limit: int) -> list[str]:
        return self._matches(_TOKEN, normalised(text), limit)

    def written_as(self, token: str) -> str:
        if pattern := _WRITTEN_AS.get(token):
            return pattern
        doubled = [at > 0 and char == token[at - 1] and not char.isdigit() for at, char in enumerate(token)]
        return "".join(re.escape(char) + ("+" if more else "") for char, more in zip(token, doubled, strict=True))
