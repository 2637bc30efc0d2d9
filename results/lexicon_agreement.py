"""The rank correlation of a lexicon with NRC's Sentiment140 one, on the words that it has seen 50 times. Prints JSON.

python results/lexicon_agreement.py RUN
"""

import json
import os
import sys
from pathlib import Path

import polars as pl

from semcomp.lexical.lexicon import read_lexicon
from semcomp.metrics.scores import spearman

if __name__ == "__main__":
    own = read_lexicon(Path(sys.argv[1])).filter(pl.col("positive") + pl.col("negative") >= 50)
    both = own.join(read_lexicon(Path(os.environ["SEMCOMP_DATA"], "nrc-lexicon", "Sentiment140-Lexicon-v0.1")), "term")
    print(json.dumps({"words": len(both), "spearman": spearman(*both.select("score", "score_right").to_numpy().T)}))
