import json
import os
import random
import re
from collections.abc import Iterator
from pathlib import Path

from semcomp.io.files import read_lines

QUERIES = 300
_SENTENCE_END = re.compile(r"(?<=[.?!])[\"'”’]*\s+(?=[\"'“‘]?[A-Z])")


def sentences() -> Iterator[str]:
    data = Path(os.environ["SEMCOMP_DATA"])
    for file in sorted(data.glob("wikipedia/*.jsonl.gz")):
        for line in read_lines(file):
            yield from _SENTENCE_END.split(" ".join(json.loads(line)["text"].split()))
    for file in sorted(data.glob("books/*.txt.gz")):
        text = "".join(read_lines(file, "latin-1" if "-8." in file.name else "utf-8", "", nul=True))
        yield from _SENTENCE_END.split(" ".join(text.split()))
    for file in sorted([*data.glob("tweets/sentiment140-100k/*"), *data.glob("tweets/*/*_text.txt*")]):
        yield from (" ".join(line.split()) for line in read_lines(file))


def texts(count: int) -> tuple[list[str], list[str]]:
    """Passages, and sentences that are in none of them. Too few sentences are made up with joins of two."""
    distinct = list(dict.fromkeys(one for one in sentences() if 20 <= len(one) <= 500))
    (chance := random.Random(0)).shuffle(distinct)
    held, kept = distinct[: 2 * QUERIES], distinct[2 * QUERIES :][:count]
    return kept + [" ".join(chance.sample(kept, 2)) for _ in range(count - len(kept))], held
