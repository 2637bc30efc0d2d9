"""Tweets, with the labels that their files give or that they give themselves."""

import hashlib
import re
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.io.shards import SPLITS
from semcomp.text.hashing.copies import copy_key, key_hashes
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Dropped, Record
from semcomp_platform.corpora.public.markers import SEEDS, Markers, read_seeds
from semcomp_platform.corpora.public.tweet_files import Tweet, companions, read_tweets, split_of, tweet_files
from semcomp_platform.corpora.tables.labels.labelled import MAX_LABELS
from semcomp_platform.corpora.tables.splits.splitting import TABLE_VERSION
from semcomp_platform.data.sources.catalog import catalog, find_folder
from semcomp_platform.data.sources.directory import existing

MOST_HELD_OUT = 20_000
"""About the most tweets in a dev or test split that is cut from the training ones."""

_WHOLE = {"twitter-2013test-a": 3813, "twitter-2014test-a": 1853}
_SENTIMENT140 = 1_600_000
_RETWEET = re.compile(r"^(?:rt +@\w+:?)+|@\w+|https?://\S*|\s+")
_EMOTICONS = Markers({}, True)


class TweetsConfig(Config):
    label_by: Literal["auto", "given", "emoticons", "hashtags"] = Field(
        "auto", description="Where a tweet's label comes from."
    )
    seeds: str | None = Field(None, description="A file of hashtags and their polarities, in place of the built-in.")
    text: str = Field("text", min_length=1, description="The column of texts.")
    label: str = Field("label", min_length=1, description="The column of labels.")
    encoding: str | None = Field(None, description="By default UTF-8, and Latin-1 for Sentiment140's CSV.")


def _key(text: str) -> int:
    """The same for a tweet, its retweets and its copies. Emoticons may be labels, so only the split goes by this."""
    return int(key_hashes([copy_key(_RETWEET.sub("", text.casefold()))])[0])


def _identity(text: str) -> int:
    """The same for a tweet and its retweets, whatever their case, spacing, mentions and links."""
    digest = hashlib.blake2b(_RETWEET.sub("", text.casefold()).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


class Tweets(Corpus):
    """A file of tweets or a folder of them, perhaps gzipped. The default is `$SEMCOMP_DATA/tweets/sentiment140*`, and
    nothing is downloaded. A file may be:

        the API's JSON lines, 1.1 or 2    named .jsonl, .json or .ndjson, with a `label` key if there is one
        Sentiment140's CSV                six fields, in Latin-1
        SemEval's                         an id, a polarity and the text, between tabs; objective is neutral
        TweetEval's                       X_text.txt beside X_labels.txt, and any mapping.txt
        a tweet on each line              any other .txt
        a table                           any other file

    A tweet with no label takes one from its file's name, as in `positive.txt`, or else from its emoticons and seed
    hashtags, which are then removed. One with both polarities, or neither, is dropped. There are 25 built-in seeds,
    such as `#good`; a file of your own has a word and its polarity on each line.

    A tweet counts once, whatever its case, spacing, mentions, links and leading RT. A file whose name says dev or test
    is that split: all its tweets are scored, and training loses any that it holds. Without such a file, a tenth of the
    training tweets become dev; without either, another tenth become test, up to about 20,000 each.

    With positive and negative labels, the first score is `semeval_f1`, the mean F1 of those two. Each of several test
    files also gets its own.
    """

    Config = TweetsConfig
    public = "without source"
    credit = "Tweets, under their authors' rights and Twitter's terms."
    schema = LABELLED_TEXT.append(pa.field("part", pa.string()))
    tokenizer = "tweet"
    shared_folder = "tweets"

    table_version = TABLE_VERSION
    markers = _EMOTICONS
    shortfalls: tuple[str, ...] = ()

    def locate(self, source: Location | None) -> Path | None:
        if source is not None:
            return super().locate(source)
        if (folder := find_folder("tweets")) and (found := sorted(folder.glob("sentiment140*"))):
            return found[0]
        raise catalog()["tweets"].missing("give its CSV, or other tweets, with --source")

    def files(self, source: Path) -> list[Path]:
        seeds = [existing(self.config.seeds, "corpus.seeds")] if self.config.seeds else []
        return list({one for file in tweet_files(source) for one in (file, *companions(file))}) + seeds

    def _read(self, file: Path) -> Iterator[Tweet]:
        return read_tweets(file, self.config.encoding, self.config.text, self.config.label)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        how, seeds = self.config.label_by, self.config.seeds
        seeds = read_seeds(existing(seeds, "corpus.seeds")) if seeds else SEEDS
        self.markers = Markers(seeds if how in ("auto", "hashtags") else {}, how in ("auto", "emoticons"))
        files = {file: split_of(file) if source.is_dir() else None for file in tweet_files(source)}
        if strays := [file for file in files if not files[file] and "train" in files.values()]:
            raise UserError(f"{strays[0]} lies beside training files; put train, dev or test in its name.")
        given = set(files.values())
        cut = ["dev"] if "test" in given else ["dev", "test"]
        self.made_splits = cut if "dev" not in given and given & {"train", None} else []
        parts = {
            file: re.sub(r"[^a-z0-9]+", "-", file.name.lower().partition(".")[0])
            for file in files
            if files[file] == "test"
        }
        files = dict(sorted(files.items(), key=lambda item: -SPLITS.index(item[1] or "train")))

        identities, keys, labels, counts = array("Q"), array("Q"), set[str | None](), {}
        for file, split in files.items():
            before = len(identities)
            for tweet in self._read(file):
                identities.append(_identity(tweet.text or ""))
                keys.append(_key(tweet.text or "") if self.table_version else identities[-1])
                if split in ("train", None):
                    labels.add(tweet.label or None)
            counts[file] = len(identities) - before
            if len(labels) > MAX_LABELS:
                raise UserError(f"{file} has over {MAX_LABELS:,} labels; name their column with corpus.label.")
        self._note_shortfalls(source, {parts[file]: counts[file] for file in parts}, len(identities))
        hashes, fresh = np.frombuffer(identities, np.uint64), np.zeros(len(identities), bool)
        fresh[np.unique(hashes, return_index=True)[1]] = True
        tenths = (
            (np.frombuffer(keys, np.uint64) / 2.0**64 * max(10, fresh.sum() / MOST_HELD_OUT))
            .clip(max=2)
            .astype(np.int8)
        )

        made, row = [*self.made_splits, *["train"] * 3], 0
        closed = how in ("auto", "given") and labels and None not in labels
        for file, split in files.items():
            part = parts.get(file, "") if len(parts) > 1 else ""
            for text, label, by_name in self._read(file):
                scored, fault = split in ("dev", "test"), "no text" if text is None else ""
                if text and not scored and not fresh[row]:
                    fault = "retweet or duplicate"
                elif closed and label and label not in labels:
                    fault = "a label that training lacks"
                record = {"text": text or "", "label": label or "", "by_name": by_name, "part": part, "fault": fault}
                yield split if split and scored else made[tenths[row]], record
                row += 1

    def _note_shortfalls(self, source: Path, tests: Mapping[str, int], total: int) -> None:
        short = [
            f"{tests[name]:,} of the {whole:,} tweets of {name}"
            for name, whole in _WHOLE.items()
            if tests.get(name, whole) < whole
        ]
        if "sentiment140" in source.name.lower() and total < _SENTIMENT140:
            short.append(f"{total:,} of the {_SENTIMENT140:,} tweets of Sentiment140")
        self.shortfalls = tuple(short)

    def subset(self, rows: Mapping[str, int]) -> str | None:
        return " and ".join(self.shortfalls) or None

    def example(self, record: Record) -> Record:
        if record["fault"]:
            raise Dropped(record["fault"])
        how, text, label = self.config.label_by, record["text"], record["label"]
        if label and how in ("auto", "given"):
            # Files that are named for their label were sorted by their emoticons.
            return record | {"text": _EMOTICONS.take(text)[1]} if record["by_name"] and how == "auto" else record
        found, text = self.markers.take(text)
        if len(found) != 1:
            raise Dropped("both polarities" if found else "no label")
        return record | {"text": text, "label": found.pop()}
