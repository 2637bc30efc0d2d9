"""A sentiment lexicon, by pointwise mutual information."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl
import pyarrow as pa
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.features.ngrams import Keys, look_up, runs
from semcomp.lexical.lexicon import FILE, SCHEMA, grades_of, write_lexicon
from semcomp.lexical.phrase_lexicon import SOURCES, described
from semcomp.models.backbone import Backbone
from semcomp.models.bag.ngrams import NGrams
from semcomp.sentences import Sentences
from semcomp.tasks.counting.linear import Linear
from semcomp.tasks.task import Prediction
from semcomp.text.rare_words import ENOUGH_ROWS, RareWords

_SIGNS = {"negative": -1, "neutral": 0, "positive": 1}
_ALL = ""
"""The term under which all tokens are counted."""


class PMIConfig(Config):
    smoothing: float = Field(1.0, gt=0, description="Added to a term's count under each polarity.")
    min_count: int = Field(5, ge=1, description="A rarer term is left out.")
    neutral: float = Field(1.0, ge=0, description="If there is such a label, a text within this of 0 is neutral.")


def _summed(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.group_by("term").agg(pl.col("key").first(), pl.col("positive", "negative").sum())


class PMI(Linear):
    """Mohammad, Kiritchenko and Zhu (2013). With p and n a term's counts in positive and negative texts, and P and N
    those texts' tokens,

        score = PMI(term, positive) − PMI(term, negative) = ln ((p + α) / P) − ln ((n + α) / N)

    A text's score s sums those of its terms, over the length of the longest term, for its words count that often.
    Its logits are s / 2 for positive and −s / 2 for negative. Neutral texts are not counted.
    """

    Config = PMIConfig
    spreads = True

    def __init__(self, config: PMIConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(config, size, labels)
        if not {"negative", "positive"} <= {label.lower() for label in labels} <= set(_SIGNS):
            raise UserError(f"A lexicon needs the labels positive and negative, not {list(labels)[:6]}; rename them.")
        self.signs, self.lexicon = np.array([_SIGNS[label.lower()] for label in labels]), SCHEMA.to_frame()
        self.grades = np.zeros(1, np.int8)

    def tally(self, backbone: Backbone, rows: pa.Table) -> pa.Table:
        encoder = cast(NGrams, backbone.encoder)
        batch, config = self.read(rows), encoder.config
        sentences, signs = batch.sentences, self.signs[batch.labels][batch.sentences.owners]
        words = pl.Series(sentences.words if not config.lowercase else [word.lower() for word in sentences.words])
        tokens = pl.DataFrame({"word": words.gather(sentences.tokens), "positive": signs > 0, "negative": signs < 0})
        counts = [tokens.select(pl.col("positive", "negative").sum(), term=pl.lit(_ALL), key=pl.lit(0, pl.Int64))]
        for length, (keys, starts) in enumerate(runs(sentences, config.order, config.lowercase), 1):
            term = pl.concat_str([pl.col("word").shift(-ahead) for ahead in range(length)], separator=" ")
            found = tokens.select("positive", "negative", term=term)[starts].with_columns(key=keys)
            counts.append(found.filter(pl.col("positive") | pl.col("negative")))
        wide = [one.lazy().cast({"positive": pl.Int64, "negative": pl.Int64}) for one in counts]
        return _summed(pl.concat(wide)).collect().to_arrow()

    def condense(self, tallies: list[pa.Table]) -> pa.Table:
        common = (pl.col("positive") + pl.col("negative") >= self.config.min_count) | (pl.col("term") == _ALL)
        return _summed(pl.DataFrame(pa.concat_tables(tallies)).lazy()).filter(common).collect().to_arrow()

    def settle(self, tallies: list[pa.Table]) -> None:
        counts, alpha = pl.DataFrame(self.condense(tallies)), self.config.smoothing
        positive, negative = counts.filter(term=_ALL).select("positive", "negative").row(0)
        if not (positive and negative):
            raise UserError("The training texts are not both positive and negative; give examples of each.")
        if len(counts) == 1:
            raise UserError(f"No term comes {self.config.min_count} times; give more texts, or lower task.min_count.")
        score = ((pl.col("positive") + alpha) / positive).log() - ((pl.col("negative") + alpha) / negative).log()
        counts = counts.filter(pl.col("term") != _ALL).with_columns(score=score)
        counts = counts.sort("score", "term", descending=[True, False])
        self.take(counts.select(list(SCHEMA)), counts["key"].to_numpy())

    def hide_words(self, backbone: Backbone, rare: RareWords) -> None:
        """A term may come `min_count` times in one text."""
        kept = [not any(word in rare for word in term.split(" ")) for term in self.lexicon["term"]]
        if not any(kept):
            raise UserError(f"No word is in {ENOUGH_ROWS} different texts; give more of them.")
        self.take(self.lexicon.filter(kept), self._term_keys[kept])

    def take(self, lexicon: pl.DataFrame, keys: Keys) -> None:
        """Label texts by this lexicon. `keys` has its terms' hashes; of terms that share one, the first counts."""
        self._term_keys, (keys, first) = keys, np.unique(keys, return_index=True)
        self.lexicon, scores = lexicon, lexicon["score"].to_numpy()[first]
        self.grades, longest = grades_of(scores), 1 + lexicon["term"].str.count_matches(" ").to_numpy().max()
        self.set_weights(keys, np.outer(scores / longest, self.signs / 2), (self.signs == 0) * self.config.neutral / 2)

    def save(self, folder: Path) -> None:
        write_lexicon(self.lexicon, folder / FILE)
        np.save(folder / "grades.npy", self.grades)

    def restore(self, folder: Path) -> None:
        self.lexicon = pl.read_parquet(folder / FILE, columns=list(SCHEMA), glob=False)
        self.grades = np.load(folder / "grades.npy")

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        encoder = cast(NGrams, backbone.encoder)
        order, known = encoder.config.order, self.keys.cpu().numpy()
        found = np.full((len(sentences.tokens), order, len(SOURCES)), -1, np.int8)
        for extra, (keys, starts) in enumerate(runs(sentences, order, encoder.config.lowercase)):
            rows = look_up(known, keys)
            found[starts, extra, SOURCES.index("auto")] = np.where(rows >= 0, self.grades[rows], -1)
        results = zip(super().predict(backbone, sentences), described(found, sentences), strict=True)
        return [result | {"known": spans} for result, spans in results]
