"""SICK and MRPC as corpora to train on. Their evaluations read the files."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from semcomp_platform.corpora.corpus import LABELLED_PAIRS, SCORE, Corpus, Record
from semcomp_platform.registry import EVALUATIONS


class PairSet(Corpus):
    evaluation: ClassVar[str]

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        for row in EVALUATIONS.build(self.evaluation, source).read().rename({"text2": "second_text"}).to_dicts():
            yield row.pop("split"), row


class SICKCorpus(PairSet):
    """Each pair has both a label and a score, so either task can learn from it."""

    public = "always"
    credit = "SICK (Marelli et al. 2014), under CC BY-NC-SA."
    folder, evaluation = "sick", "sick-entailment"
    schema = LABELLED_PAIRS.append(SCORE)
    labels = ("entailment", "neutral", "contradiction")


class MRPCCorpus(PairSet):
    """A tenth of the training pairs become dev, by a hash of their sentences' ids."""

    public = "always"
    credit = "The Microsoft Research Paraphrase Corpus (Dolan and Brockett 2005), for non-commercial use."
    folder = evaluation = "mrpc"
    schema = LABELLED_PAIRS
    labels = ("different", "paraphrase")
    made_splits = ("dev",)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        for split, row in super().records(source):
            held_out = zlib.crc32(f"{row['first_id']} {row['second_id']}".encode()) % 10 == 0
            yield "dev" if split == "train" and held_out else split, row
