"""Search: each query ranks all of a collection's documents, and trec_eval scores the ranking."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from semcomp.errors import UserError
from semcomp.features.languages import named_languages
from semcomp.io.files import digest
from semcomp.io.paths import Location
from semcomp.metrics.error_analysis import LISTED, LONGEST_TEXT
from semcomp.text.passages import titled
from semcomp_platform.corpora.tables.beir import Beir, Document, Query, with_dev
from semcomp_platform.corpora.tables.documents import PairTable, QueryPairs, QueryPairsConfig, text_key
from semcomp_platform.data.sources.catalog import listed_at
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.tables.faults import log
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, unfit_on_failure
from semcomp_platform.registry import Unfit

DEPTH = 100
"""The documents that are kept of each ranking."""
_MEASURES = {"ndcg_at_10": "ndcg_cut_10", "recall_at_10": "recall_10", "recall_at_100": "recall_100"}


def _unspaced(text: str) -> int:
    """A hash that cutting a text into passages does not change."""
    return hash("".join(text.split()))


def trec_scores(grades: Sequence[dict[str, int]], rankings: Sequence[Sequence[str]]) -> Items:
    """Each query's measures, for the ids that it ranked, the best first. A query that ranked none gets 0."""
    import pytrec_eval

    def measured(depth: int, measures: set[str]) -> list[dict[str, float]]:
        run = {str(i): {key: -float(rank) for rank, key in enumerate(ids[:depth])} for i, ids in enumerate(rankings)}
        judge = pytrec_eval.RelevanceEvaluator({str(i): judged for i, judged in enumerate(grades)}, measures)
        found = judge.evaluate({query: ranks for query, ranks in run.items() if ranks})
        return [found.get(str(i), {}) for i in range(len(grades))]

    deep, shallow = measured(DEPTH, {"ndcg_cut.10", "recall.10,100"}), measured(10, {"recip_rank"})
    items = {name: np.array([row.get(theirs, 0.0) for row in deep]) for name, theirs in _MEASURES.items()}
    return items | {"mrr_at_10": np.array([row.get("recip_rank", 0.0) for row in shallow])}


class Search(Evaluation):
    """The rows are queries. `observe` gets an index of the `documents`, or one that the user built."""

    suite, headline = "search", ("ndcg_at_10", "bm25_ndcg_at_10", "fused_ndcg_at_10")
    directions: ClassVar = {"*_at_*": "max"}
    has_dev = True
    keyword_language: str | list[str] | None = None
    """By default it is found from the documents."""

    def beir(self) -> Beir:
        if not self.located() and (entry := listed_at(self.folder)):
            with unfit_on_failure():
                self.source = entry.fetch_folder()
        if not self.source or not (found := Beir.at(self.source)):
            raise self.lacking(f"The corpus and queries of {self.origin} are")
        return found

    def queries(self) -> dict[str, list[Query]]:
        return with_dev(self.beir().queries())

    def documents(self) -> Iterator[Document]:
        return self.beir().documents()

    def scored_texts(self) -> Iterator[str]:
        yield from super().scored_texts()
        if self.split == "test":
            yield from (titled(document.title, document.text) for document in self.documents())

    def digest(self) -> str:
        """Of the documents, so that results are paired only if they searched the same ones."""
        corpus = self.beir().part("corpus")
        return digest([file for file in corpus.rglob("*") if file.is_file()] if corpus.is_dir() else [corpus])

    def read(self) -> pl.DataFrame:
        splits = self.queries()
        every = [query for split in splits if self.split in (split, "all") for query in splits[split]]
        if not every and splits:
            raise Unfit(f"{self.source} has no {self.split} queries; give --split one of {', '.join(splits)}.")
        kept = [query for query in every if max(query.grades.values()) > 0]
        self.dropped["no relevant document"] = len(every) - len(kept)
        rows = [(query.id, query.text, list(query.grades), list(query.grades.values())) for query in kept]
        schema: Any = {"id": pl.String, "text": pl.String, "judged": pl.List(pl.String), "grades": pl.List(pl.Int64)}
        return pl.DataFrame(rows, schema, orient="row").with_columns(documents=pl.lit(self.digest()))

    def observe(self, index: Any, rows: pl.DataFrame) -> Items:
        """A document with a query's own id and text is that query, and is passed over."""
        from semcomp_platform.evaluations.rankings import Rankings

        rankings, queries = Rankings(index, DEPTH + 1), rows["text"].to_list()
        ids, asked = self._ids(rankings.documents), dict(rows.select("id", "text").rows())
        texts = zip(ids, rankings.documents["text"], strict=True)
        itself = {key for key, text in texts if key in asked and _unspaced(asked[key]) == _unspaced(text)}
        grades = [dict(zip(*row, strict=True)) for row in rows.select("judged", "grades").rows()]
        self._require_judged(grades, set(ids))
        passed = [key if key in itself and key not in grades[row] else None for row, key in enumerate(rows["id"])]

        items: Items = {}
        for prefix, rank in {"": rankings.by_model, "bm25_": rankings.by_bm25, "fused_": rankings.by_search}.items():
            ranked = [
                list(dict.fromkeys(ids[place] for place in places if ids[place] != own))
                for places, own in zip(rank(queries), passed, strict=True)
            ]
            items |= {prefix + name: values for name, values in trec_scores(grades, ranked).items()}
        return items

    def _ids(self, indexed: pl.DataFrame) -> list[str]:
        """By which an index's documents are judged: that of the document here with the same text, or whose text is
        the indexed one's id or path; or else its own."""
        texts, named = dict[str, int](), dict[int, str]()
        for key, title, text in self.documents():
            texts[key] = _unspaced(titled(title, text))
            named |= {_unspaced(text): key, texts[key]: key}
        ids = []
        for key, title, text in indexed.iter_rows():
            whole = _unspaced(titled(title, text))
            same = (named.get(one) for one in (whole, _unspaced(text), _unspaced(key)))
            ids.append(key if texts.get(key) == whole else next(filter(None, same), key))
        return ids

    def _require_judged(self, grades: Sequence[dict[str, int]], ids: Set[str]) -> None:
        relevant = {key for judged in grades for key in judged if judged[key] > 0}
        if not relevant & ids:
            raise UserError(f"No judged document of {self.source} is in its corpus; check the corpus-id column.")
        if absent := relevant - ids:
            log.warning(f"{len(absent):,} relevant documents are not in the corpus, and count as not found.")

    def judge(self, rows: pl.DataFrame, items: Items) -> Items:
        return items

    def metrics(self, items: Items) -> Metrics:
        return {name: float(values.mean()) for name, values in items.items()} | {"count": len(items["ndcg_at_10"])}

    def details(self, rows: pl.DataFrame, items: Items, vectors: Any) -> dict[str, Any]:
        """The queries with the lowest nDCG@10. Among equals, those that BM25 answers best come first."""
        ndcg, bm25 = items["ndcg_at_10"], items["bm25_ndcg_at_10"]
        worst = [place for place in np.lexsort((-bm25, ndcg))[:LISTED].tolist() if ndcg[place] < 1]
        return {
            "worst_queries": [
                {
                    "text": rows["text"][place][:LONGEST_TEXT],
                    "ndcg": float(ndcg[place]),
                    "bm25_ndcg": float(bm25[place]),
                }
                for place in worst
            ]
        }


class SciFact(Search):
    """It has no dev queries, so its training queries stand for them."""

    folder, origin, whole = "scifact", "SciFact (Wadden et al. 2020)", 300

    def queries(self) -> dict[str, list[Query]]:
        return {"dev" if split == "train" else split: judged for split, judged in self.beir().queries().items()}


class NFCorpus(Search):
    folder, origin, whole = "nfcorpus", "NFCorpus (Boteva et al. 2016)", 323


class RetrievalConfig(QueryPairsConfig):
    language: str | list[str] | None = Field(None, description="BM25's. By default it is found from the documents.")

    @field_validator("language", mode="before")
    @classmethod
    def _norwegian(cls, value: object) -> object:
        """YAML reads `no` as false."""
        return "no" if value is False else value


class Retrieval(Search):
    """A user's BEIR folder, or table of pairs. In a table, the documents of every split are searched."""

    Config = RetrievalConfig
    suite, origin = "own", "your queries"
    splits: ClassVar = ("test", "dev", "train", "all")

    def __init__(self, config: RetrievalConfig, source: Location | None = None, split: str = "test") -> None:
        super().__init__(config, None, split)
        if source is None:
            raise UserError("This evaluation has no file of its own; give a BEIR folder or a table with --source.")
        self.keyword_language = None if config.language is None else list(named_languages(config.language))
        self.path: Path = existing_tables(source, "--source")
        self.source, self.layout, self.table = self.path, Beir.at(self.path, config.encoding), PairTable(config)

    def title(self, name: str) -> str:
        return super().title(f"{name}:{self.path.name}")

    def require(self, labels: Sequence[str]) -> None:
        if self.split not in self.splits:
            raise Unfit(f"There is no split {self.split}; give --split one of {', '.join(self.splits)}.")

    def usual_split(self, trained_on: Set[str]) -> str:
        """A table with no splits is scored whole, unless a model learned from it or `group` says how to split it."""
        if self.layout or self.config.group or self.digest() in trained_on:
            return "test"
        return "test" if any(split for split, _ in self.table.rows(self.path)) else "all"

    def beir(self) -> Beir:
        assert self.layout
        return self.layout

    def digest(self) -> str:
        return super().digest() if self.layout else digest(QueryPairs(self.config).files(self.path))

    def queries(self) -> dict[str, list[Query]]:
        if self.layout:
            return super().queries()
        self.table.reading(self.path)
        grades, blank = defaultdict[str, dict[str, dict[str, int]]](lambda: defaultdict(dict)), 0
        for split, row in self.table.records(self.path):
            if text := titled(row.get("title", "").strip(), row["document"].strip()):
                grades["all" if self.split == "all" else split][row["text"].strip()][str(text_key(text))] = 1
            else:
                blank += self.split in (split, "all")
        self.dropped["blank document"] = blank
        return {split: [Query("", text, judged) for text, judged in grades[split].items()] for split in grades}

    def documents(self) -> Iterator[Document]:
        if self.layout:
            yield from super().documents()
            return
        met = {text_key("")}
        for _, row in self.table.rows(self.path):
            for title, text in ((row.get("title", "").strip(), row["document"].strip()), ("", row.get("negative", ""))):
                if (key := text_key(titled(title, text.strip()))) not in met:
                    met.add(key)
                    yield Document(str(key), title, text)
