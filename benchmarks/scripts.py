"""`encode` on text in any script, beside plain text, an earlier checkout and model2vec, on one thread. Prints JSON.

python benchmarks/scripts.py [--model NAME] [--before CHECKOUT] [--texts 1000] [--rounds 3]

- `plain` is STS-B's training sentences in ASCII, less those with a mark that the normaliser looks at.
- The next sets are the same, with one word of each sentence replaced: by itself with an accent or in curly quotes, by
  a dash or an emoji, or by a word of SIB-200 in another script: 4 letters of Thai, 3 of Japanese or 2 of Chinese.
- The last are Wikipedia's sentences, and SIB-200's whole texts. Each script's are repeated to make up the number.

The contenders take turns, after one round to warm up, and remember no text or word between calls. `of_plain` is a
contender's rate as a share of its own on `plain`, by texts and by our tokens, and the median of the rounds. model2vec
has our word pieces, and random vectors.
"""

import argparse
import csv
import gzip
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from random import Random

os.environ |= {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import numpy as np
import regex

import semcomp

DATA = Path(os.environ["SEMCOMP_DATA"])
SCRIPTS = {
    "Cyrillic": ("rus_Cyrl", r"\p{Cyrillic}+"),
    "Arabic": ("arb_Arab", r"[\p{Arabic}\p{M}]+"),
    "Devanagari": ("hin_Deva", r"\p{Devanagari}+"),
    "Thai": ("tha_Thai", r"(?:(?=\p{Thai})\p{L}\p{M}*){4}"),
    "Chinese": ("zho_Hans", r"\p{Han}{2}"),
    "Japanese": ("jpn_Jpan", r"[\p{Han}\p{Hiragana}\p{Katakana}]{3}"),
    "Korean": ("kor_Hang", r"\p{Hangul}+"),
}
Sets = dict[str, list[str]]


def text_sets(count: int) -> Sets:
    chance = Random(0)
    with (DATA / "stsb/sts-train.csv").open() as file:
        plain = sorted({text for line in file for text in line.rstrip("\n").split("\t")[5:7]})
    plain = chance.sample([text for text in plain if text.isascii() and not re.search("[*/<_`~&]", text)], count)

    def replaced(change: Callable[[str], str]) -> list[str]:
        return [
            " ".join([*words[: (place := chance.randrange(len(words)))], change(words[place]), *words[place + 1 :]])
            for words in map(str.split, plain)
        ]

    sets = {
        "plain": plain,
        "an accent": replaced(lambda word: word.replace("e", "é", 1) if "e" in word else f"é{word}"),
        "curly quotes": replaced("“{}”".format),
        "a dash": replaced(lambda _: "—"),
        "an emoji": replaced(lambda _: chr(chance.randrange(0x1F600, 0x1F650))),
    }
    whole = {}
    for script, (folder, pattern) in SCRIPTS.items():
        with gzip.open(DATA / "sib200" / folder / "train.csv.gz", "rt") as file:
            texts = [row["text"] for row in csv.DictReader(file)]
        words = regex.findall(pattern, " ".join(texts))
        sets[f"a word of {script}"] = replaced(lambda _, words=words: chance.choice(words))
        whole[f"all {script}"] = list(islice(cycle(texts), count // 4))
    with gzip.open(DATA / "wikipedia/AA.jsonl.gz", "rt") as file:
        articles = " ".join(json.loads(line)["text"] for line in file)
    sentences = [text for text in re.split(r"(?<=[.?!])\s+", articles) if 20 < len(text) < 500]
    return sets | {"Wikipedia": chance.sample(sentences, count // 2)} | whole


def static(model: str) -> Callable[[list[str]], object]:
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    pieces = json.loads((Path(semcomp.__file__).parent / "pretrained" / model / "pieces.json").read_text())
    tokenizer = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return StaticModel(np.random.default_rng(0).standard_normal((len(pieces), 256), np.float32), tokenizer).encode


def seconds(encode: Callable[[list[str]], object], sets: Sets) -> list[float]:
    """Of processor time, for each set."""

    def timed(texts: list[str]) -> float:
        began = time.process_time()
        encode(texts)
        return time.process_time() - began

    encode(sets["plain"])  # Another contender has emptied the processor's caches.
    return list(map(timed, sets.values()))


@contextmanager
def earlier(checkout: Path) -> Iterator[Callable[[], list[float]]]:
    """`seconds`, by that checkout in a process of its own."""
    command, env = [sys.executable, *sys.argv, "--contend"], os.environ | {"PYTHONPATH": str(checkout / "encoders")}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as process:

        def one_round() -> list[float]:
            print(file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield one_round


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter-embed-2")
    parser.add_argument("--before", type=Path, help="A checkout of an earlier commit.")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--contend", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sets, model = text_sets(given.texts), semcomp.load(given.model)
    if given.contend:
        for _ in sys.stdin:
            print(json.dumps(seconds(model.encode, sets)), flush=True)
        return
    with ExitStack() as stack:
        contenders = {"semcomp": partial(seconds, model.encode, sets)}
        if given.before:
            contenders["before"] = stack.enter_context(earlier(given.before))
        contenders["model2vec"] = partial(seconds, static(given.model), sets)
        rounds = [{name: work() for name, work in contenders.items()} for _ in range(1 + given.rounds)][1:]
    times = {name: [one[name] for one in rounds] for name in contenders}
    counts = {
        "texts": np.array(list(map(len, sets.values()))),
        "tokens": np.array([sum(len(model.tokenizer(text)[0]) for text in texts) for texts in sets.values()]),
    }
    for place, name in enumerate(sets):
        line: dict[str, object] = {"set": name}
        for contender, taken in times.items():
            rates = {unit: count / np.array(taken) for unit, count in counts.items()}
            shares = {unit: round(np.median(rate[:, place] / rate[:, 0]), 2) for unit, rate in rates.items()}
            line[contender] = {"texts_a_second": round(np.median(rates["texts"][:, place])), "of_plain": shares}
        print(json.dumps(line))


if __name__ == "__main__":
    main()
