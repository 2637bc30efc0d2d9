"""The hashtags and emoticons by which a tweet labels itself."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.files import read_lines
from semcomp.text.tokenizers.tweets import HAPPY, SAD, normalised, token_spans

_WORDS = {
    "positive": "amazing awesome beautiful brilliant excellent fantastic good great happy joy perfect wonderful",
    "negative": "angry annoyed awful bad disappointed dreadful fail hate horrible miserable sad terrible worst",
}
SEEDS = {f"#{word}": polarity for polarity, words in _WORDS.items() for word in words.split()}

_EMOTICON = re.compile(f"(?P<positive>{HAPPY})|(?P<negative>{SAD})")

log = logging.getLogger(__name__)


def read_seeds(file: Path) -> dict[str, str]:
    """Lines of a word and its polarity. A header or a title may come first."""
    polarities = defaultdict(set)
    for number, line in enumerate(read_lines(file, remedy="save it as UTF-8"), 1):
        fields = re.findall(r'[^\s,;"]+', line.lower())
        if len(fields) == 2 and fields[1] in _WORDS and re.fullmatch(r"#?\w+", fields[0]):
            polarities[normalised(f"#{fields[0].lstrip('#')}")].add(fields[1])
        elif fields and (polarities or number > 5):
            raise UserError(f"{file}, line {number}, is not a hashtag and then positive or negative; mend it.")
        elif fields:
            log.info(f"{file}, line {number}, is taken for a title or a header: {line.strip()[:60]!r}")
    if both := sorted(seed for seed in polarities if len(polarities[seed]) > 1):
        log.warning(f"{file} gives both polarities to {', '.join(both)}; such seeds are left out.")
    seeds = {seed: min(given) for seed, given in polarities.items() if len(given) == 1}
    if set(seeds.values()) != set(_WORDS):
        raise UserError(f"{file} lacks positive or negative seeds; give some of each.")
    return seeds


@dataclass(frozen=True)
class Markers:
    seeds: Mapping[str, str]
    emoticons: bool

    def _polarity(self, token: str) -> str | None:
        match = _EMOTICON.fullmatch(token) if self.emoticons else None
        return match.lastgroup if match else self.seeds.get(token.lower())

    def take(self, text: str) -> tuple[set[str], str]:
        """The polarities of the markers in a text, and the text without them."""
        found = set[str]()
        if "#" not in text and not _EMOTICON.search(text.replace("’", "'")):
            return found, text
        text = normalised(text)
        if marks := [(one, polarity) for one in token_spans(text) if (polarity := self._polarity(one[0]))]:
            found.update(polarity for _, polarity in marks)
            edges = [0, *(edge for one, _ in marks for edge in one.span()), len(text)]
            text = " ".join(filter(None, (text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True))))
        return found, text
