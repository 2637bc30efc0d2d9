"""The files that tweets come in."""

import csv
import html
import json
import logging
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from semcomp.errors import UserError
from semcomp.io.files import raw_lines, read_lines, suffix_of
from semcomp_platform.corpora.tables.labels import plain_label
from semcomp_platform.data.tables import SUFFIXES, read_table, strings

log = logging.getLogger(__name__)

POLARITIES = ("negative", "neutral", "positive")

_SEMEVAL_LABELS = {name: name for name in POLARITIES} | dict.fromkeys(["objective", "objective-or-neutral"], "neutral")
_SEMEVAL = re.compile(rf'(?:"?\d+"?\t){{1,2}}"?({"|".join(_SEMEVAL_LABELS)})"?\t([^\t]*)', re.IGNORECASE)
_SENTIMENT140 = re.compile(r'"?[024]"?([,;\t])"?\d+"?\1"?[A-Z][a-z]{2} ')
_OF_A_TWEET = re.compile(rf'\t"?(?:{"|".join(_SEMEVAL_LABELS)})"?\t|[,;\t]"?[A-Z][a-z]{{2}} \w+ \d\d \d\d:.*[,;\t].*\w')
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|#\d{1,6});")
_SPLIT = re.compile(
    r"(?<![a-z])(?:(train)(?:ing)?|(dev)(?:test)?|(val)(?:id|idation)?|(test|sarcasm)(?:data)?)(?![a-z])"
)
_SIDE_FILES = re.compile(r"\.|readme|licen[cs]e|mapping\.txt|.*_labels\.txt")


class Tweet(NamedTuple):
    """`text` is None for a line that is about a tweet and has none. `by_name` is for a label from the file's name."""

    text: str | None
    label: str | None = None
    by_name: bool = False


def split_of(file: Path) -> str | None:
    match = _SPLIT.search(file.name.lower())
    return match and ("train", "dev", "dev", "test")[(match.lastindex or 0) - 1]


def tweet_files(source: Path) -> list[Path]:
    if source.is_dir():
        inside = [file for file in sorted(source.iterdir()) if not _SIDE_FILES.match(file.name.lower())]
    else:
        inside = [source]
    if strange := [file for file in inside if file.is_dir() or suffix_of(file) not in SUFFIXES]:
        raise UserError(f"{strange[0]} is no .txt, .csv, .tsv, .jsonl or .parquet file; unpack it, or move it away.")
    return inside


def _beside(file: Path, name: str) -> Path | None:
    return next((one for one in file.parent.iterdir() if one.name.lower() in (name, f"{name}.gz")), None)


def companions(file: Path) -> list[Path]:
    """Of TweetEval's texts: their labels, and perhaps the names of those."""
    stem = re.fullmatch(r"(.*)_text\.txt(?:\.gz)?", file.name.lower())
    labels = stem and _beside(file, f"{stem[1]}_labels.txt")
    return [one for one in (labels, _beside(file, "mapping.txt")) if one] if labels else []


def _tweeteval(file: Path, encoding: str) -> Iterator[Tweet]:
    labels, *mapping = companions(file)
    names = dict(line.split()[:2] for one in mapping for line in read_lines(one, encoding) if len(line.split()) > 1)
    for number, (text, label) in enumerate(
        zip_longest(read_lines(file, encoding, nul=True), read_lines(labels), fillvalue=""), 1
    ):
        if (text.strip() and not label.strip()) or (label.strip() and not text):
            raise UserError(f"{file} and {labels.name} part ways at line {number}; give each text its label.")
        if label := label.strip():
            yield Tweet(text, names.get(label, label))


def _status(value: Any) -> Tweet:
    """A retweet's own text is cut short, and the original's is whole."""
    whole = value.get("retweeted_status") or value
    places = (whole.get("extended_tweet") or {}), (whole.get("note_tweet") or {}), whole
    texts = (place[key] for place in places for key in ("full_text", "text") if place.get(key) is not None)
    if not isinstance(text := next(texts, None), str | None):
        raise TypeError
    label = None if value.get("label") is None else plain_label(str(value["label"]))
    return Tweet(text and text.encode(errors="replace").decode(), label)


def _api(file: Path, encoding: str) -> Iterator[Tweet]:
    for number, line in enumerate(read_lines(file, encoding), 1):
        if line.strip():
            try:
                page = json.loads(line)
                data = page.get("data", page.get("statuses", page))
                found = [_status(one) for one in (data if isinstance(data, list) else [data])]
            except (ValueError, TypeError, AttributeError, RecursionError):
                raise UserError(f"{file}, line {number}, is not a tweet in JSON; write one on each line.") from None
            yield from found


def _body(file: Path, encoding: str, first: int) -> Iterator[tuple[int, str]]:
    lines = enumerate(read_lines(file, encoding, nul=True), 1)
    above = [line for _, line in islice(lines, first - 1)]
    if damaged := [number for number, line in enumerate(above, 1) if _OF_A_TWEET.search(line)]:
        raise UserError(f"{file}, line {damaged[0]}, is a tweet whose id or polarity is amiss; mend it.")
    if above:
        log.info(f"The tweets of {file} start on line {first}; the lines above are left out.")
    return ((number, line) for number, line in lines if line.strip(" ,;\t\n"))


def _sentiment140(file: Path, encoding: str, first: int, separator: str) -> Iterator[Tweet]:
    for number, line in _body(file, encoding, first):
        try:
            cells = next(csv.reader([line.rstrip("\n")], delimiter=separator))
            polarity, _, _, _, _, text = cells if any(cells[6:]) else cells[:6]
            label = {"0": "negative", "2": "neutral", "4": "positive"}[polarity]
        except (ValueError, KeyError, csv.Error):
            raise UserError(f"{file}, line {number}, lacks Sentiment140's six fields; mend it.") from None
        yield Tweet(text, label)


def _unescaped(run: re.Match[str]) -> str:
    return bytes.fromhex(run[0].replace("\\u", "")).decode("utf-16-be", "replace")


def _semeval(file: Path, encoding: str, first: int) -> Iterator[Tweet]:
    """Copies of these files have quotes that open on one line and close on the next, so each line stands alone."""
    for number, line in _body(file, encoding, first):
        if not (match := _SEMEVAL.match(line)):
            raise UserError(f"{file}, line {number}, is not an id, a polarity and a tweet between tabs; mend it.")
        text = match[2].strip()
        if quoted := re.fullmatch(r'"((?>(?:[^"]++|"")*))"', text):
            text = quoted[1].replace('""', '"')
        text = _ESCAPE.sub(_unescaped, text.replace('\\"', '"'))
        yield Tweet(None if text == "Not Available" else text, _SEMEVAL_LABELS[match[1].lower()])


def _table(file: Path, encoding: str, text: str, label: str) -> Iterator[Tweet]:
    for chunk in read_table(file, {text: "--set corpus.text=NAME"}, encoding):
        for words, name in zip(strings(chunk, text, file), strings(chunk, label, file), strict=True):
            yield Tweet(words or "", plain_label(name))


def _by_format(file: Path, encoding: str | None, text: str, label: str) -> Iterator[Tweet]:
    suffix, codec = suffix_of(file), encoding or "utf-8"
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _api(file, codec)
    if companions(file):
        return _tweeteval(file, codec)
    for number, line in enumerate(islice(raw_lines(file, codec), 5 * (suffix not in (".parquet", ".pq"))), 1):
        if match := _SENTIMENT140.match(line):
            return _sentiment140(file, encoding or "latin-1", number, match[1])
        if _SEMEVAL.match(line):
            return _semeval(file, codec, number)
    if suffix == ".txt":
        return (Tweet(line) for line in read_lines(file, codec, nul=True) if line.strip())
    return _table(file, codec, text, label)


def read_tweets(file: Path, encoding: str | None, text: str, label: str) -> Iterator[Tweet]:
    """`text` and `label` name the columns of a table that has a header."""
    named = [word for word in re.findall("[a-z]+", file.name.lower()) if word in POLARITIES]
    for words, given, _ in _by_format(file, encoding, text, label):
        if words:
            words = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), words) if "&" in words else words).strip()
        yield Tweet(words, named[0], True) if not given and len(named) == 1 else Tweet(words, given and given.lower())
