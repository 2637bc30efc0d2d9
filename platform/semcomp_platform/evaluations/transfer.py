"""SentEval's classification sets."""

from collections.abc import Mapping
from typing import ClassVar

import polars as pl

from semcomp.metrics.scores import f1, label_counts
from semcomp_platform.corpora.corpus import Dropped
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, pair, unfit_on_failure
from semcomp_platform.evaluations.probes import Probe
from semcomp_platform.registry import CORPORA


class FileForEachLabel(Probe):
    files: ClassVar[Mapping[str, str]]

    def read(self) -> pl.DataFrame:
        return pl.concat(
            self.lines(file, lambda line: {"text": line.strip()}, encoding="latin-1").with_columns(label=pl.lit(label))
            for label, file in self.files.items()
        )


class MR(FileForEachLabel):
    folder, origin, whole = "senteval/MR", "MR (Pang and Lee 2005)", 10_662
    files: ClassVar = {"positive": "rt-polarity.pos", "negative": "rt-polarity.neg"}


class CR(FileForEachLabel):
    folder, origin = "senteval/CR", "CR (Hu and Liu 2004)"
    files: ClassVar = {"positive": "custrev.pos", "negative": "custrev.neg"}


class SUBJ(FileForEachLabel):
    folder, origin, whole = "senteval/SUBJ", "SUBJ (Pang and Lee 2004)", 10_000
    files: ClassVar = {"subjective": "subj.subjective", "objective": "subj.objective"}


class MPQA(FileForEachLabel):
    folder, origin, whole = "senteval/MPQA", "MPQA (Wiebe et al. 2005)", 10_603
    files: ClassVar = {"positive": "mpqa.pos", "negative": "mpqa.neg"}


class TREC(Probe):
    """The six coarse kinds of question."""

    folder, origin, whole = "senteval/TREC", "TREC (Li and Roth 2002)", 500

    def read(self) -> pl.DataFrame:
        def row(line: str) -> dict[str, str]:
            kinds, text = line.split(" ", 1)
            return {"text": text.strip(), "label": kinds[: kinds.index(":")]}

        return pl.concat(
            self.lines(file, row, encoding="latin-1").with_columns(split=pl.lit(split))
            for split, file in (("train", "train_5500.label"), ("test", "TREC_10.label"))
        )


class MRPC(Probe):
    folder, origin, whole = "mrpc", "MRPC (Dolan and Brockett 2005)", 1725

    def read(self) -> pl.DataFrame:
        row = pair(
            3, 4, label=(0, {"0": "different", "1": "paraphrase"}.__getitem__), first_id=(1, str), second_id=(2, str)
        )
        return pl.concat(
            self.lines(f"msr_paraphrase_{split}.txt", row, header=True).with_columns(split=pl.lit(split))
            for split in ("train", "test")
        )

    def metrics(self, items: Items) -> Metrics:
        return super().metrics(items) | {"f1": float(f1(*label_counts(items["gold"], items["chosen"], 2))[1])}


def sst_rows(evaluation: Evaluation, corpus: str, splits: tuple[str, ...]) -> pl.DataFrame:
    """The shard rows of some of the treebank's splits."""
    reader, rows = CORPORA.build(corpus), []
    with unfit_on_failure():
        evaluation.source = reader.locate(evaluation.source)
    for split, record in reader.records(evaluation.source):
        try:
            rows += [reader.example(record) | {"split": split}] if split in splits else []
        except Dropped as reason:
            evaluation.dropped[str(reason)] = evaluation.dropped.get(str(reason), 0) + (split == evaluation.split)
    return pl.from_dicts(rows, {**pl.from_arrow(reader.schema.empty_table()).schema, "split": pl.String})  # type: ignore[union-attr]


class SST5(Probe):
    """Sentences alone, as raw text."""

    folder, origin, whole, has_dev = "sst", "SST (Socher et al. 2013)", 2210, True
    corpus: ClassVar = "sst"

    def read(self) -> pl.DataFrame:
        return sst_rows(self, self.corpus, ("train", "dev", self.split)).select("text", "label", "split")

    def labels(self, rows: pl.DataFrame) -> list[str]:
        return list(CORPORA.find(self.corpus).labels)


class SST2(SST5):
    corpus, whole = "sst-binary", 1821
