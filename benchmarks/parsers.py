"""Each parser's sentences a second on one thread, beside the built-in parser's. Prints JSON.

python benchmarks/parsers.py PARSER_FOLDER...

The sentences are all those of the Penn sample's dev and test files. A figure is the median of three rounds after one to
warm up.
"""

import json
import sys
import time
from statistics import median

import torch

from semcomp.serialization.loading import load_parser
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.runtime.cluster import Cluster

PEER = "starter"


def main() -> None:
    with Cluster() as cluster:
        shards = prepare(cluster, "treebank")
    tables = [table for name in ("dev", "test") for table in shards.split(name).tables()]
    sentences = [tokens for table in tables for tokens in table["tokens"].to_pylist()]
    parsers = {name: load_parser(name)[1] for name in [PEER, *sys.argv[1:]]}
    torch.set_num_threads(1)
    seconds: dict[str, list[float]] = {name: [] for name in parsers}
    for _ in range(4):
        for name, parser in parsers.items():
            began = time.perf_counter()
            parser.parse_sentences(sentences)
            seconds[name].append(time.perf_counter() - began)
    rates = {name: len(sentences) / median(own[1:]) for name, own in seconds.items()}
    results = {name: {"rate": round(rate), "ratio": round(rate / rates[PEER], 4)} for name, rate in rates.items()}
    print(json.dumps({"sentences": len(sentences), "tokens": sum(map(len, sentences)), **results}, indent=1))


if __name__ == "__main__":
    main()
