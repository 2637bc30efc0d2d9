"""Where the phrases come from that a model knows whole; and `semcomp lexicon`."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from semcomp.errors import UserError
from semcomp.files import digest, read_lines, suffix_of
from semcomp.model import Blueprint, Model
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, Part
from semcomp.sentences import Sentences, flattened
from semcomp.shards import Shards
from semcomp.storage import Location, place
from semcomp.structure.brackets import split_trees
from semcomp.tasks.pmi import PMI
from semcomp.text.known import LONGEST, Grades, Known
from semcomp.text.lexicon import grades_of, lexicon_files, read_lexicon, write_lexicon
from semcomp.text.ngrams import keys_of
from semcomp.text.words import NoWords
from semcomp_platform.corpora import CORPORA
from semcomp_platform.corpora.sst import SST, split_files
from semcomp_platform.places import data_folder, existing
from semcomp_platform.recipe import Recipe

log = logging.getLogger(__name__)

Graded = tuple[Sentences, Grades]


def _terms(lexicon: pl.DataFrame, tokenizer: Part) -> tuple[pl.DataFrame, Sentences]:
    """The entries that the tokenizer makes one to three tokens of, the commonest first, and those tokens."""
    lexicon = lexicon.sort(pl.sum_horizontal("positive", "negative"), descending=True, maintain_order=True)
    split = TOKENIZERS.build(tokenizer).split
    tokens = [split(term, LONGEST + 1) for term in lexicon["term"]]
    usable = [0 < len(own) <= LONGEST for own in tokens]
    if not any(usable):
        raise UserError(f"The lexicon has no term of up to {LONGEST} tokens; give one that has.")
    if not all(usable):
        log.info(f"{usable.count(False):,} of the lexicon's terms have over {LONGEST} tokens or none, and go unused.")
    return lexicon.filter(usable), Sentences.of([own for own, kept in zip(tokens, usable, strict=True) if kept])


def _labelled_phrases(rows: pa.Table) -> Graded:
    sentences, labels = Sentences.from_rows(rows), flattened(rows["phrase_labels"])[0]
    grades = np.array(pc.index_in(labels, pa.array(SST.labels)).fill_null(-1), np.int8)
    starts, stops = sentences.trees.spans
    nodes = np.flatnonzero((stops - starts <= LONGEST) & (grades >= 0))
    return sentences.phrases(nodes), grades[nodes]


class Sources:
    """A recipe's `lexicon` and `treebank`. Each is read once, and only if an encoder asks for it."""

    def __init__(self, recipe: Recipe, shards: Shards) -> None:
        self.recipe, self.shards = recipe, shards

    @cached_property
    def _lexicon(self) -> Path:
        if self.recipe.lexicon != "nrc":
            return existing(self.recipe.lexicon, "the recipe's lexicon")
        if (folder := data_folder("nrc-lexicon")) and (found := sorted(folder.glob("NRC-Hashtag*"))):
            return found[0]
        raise UserError(
            "NRC's Hashtag Sentiment Lexicon is not in $SEMCOMP_DATA/nrc-lexicon; get it from its authors, or build "
            "one with tweets/pmi-lexicon, and give its path with --set lexicon=PATH."
        )

    @cached_property
    def _treebank(self) -> Path | None:
        """None for the recipe's own corpus."""
        if self.recipe.treebank == "auto" and "phrase_labels" in self.shards.columns:
            return None
        given = None if self.recipe.treebank == "auto" else existing(self.recipe.treebank, "the recipe's treebank")
        found: Path = CORPORA.build("sst").locate(given)
        return found

    @cached_property
    def auto(self) -> list[Graded]:
        lexicon, terms = _terms(read_lexicon(self._lexicon), self.recipe.tokenizer)
        return [(terms, grades_of(lexicon["score"]))]

    @cached_property
    def manu(self) -> list[Graded]:
        return list(map(_labelled_phrases, self._training_trees()))

    def _training_trees(self) -> Iterator[pa.Table]:
        if self._treebank is None:
            yield from self.shards.split("train").tables()
            return
        if not (file := split_files(self._treebank).get("train")):
            raise UserError(f"{self._treebank} has no train.txt, and phrases come from no other; give one that has.")
        sst, trees = CORPORA.build("sst"), split_trees(read_lines(file, remedy="save it as UTF-8"), str(file))
        rows = [sst.example({"tree": tree, "where": f"{file}, line {line},"}) for line, tree in trees]
        yield pa.Table.from_pylist(rows, sst.schema)

    def fill(self, known: Known) -> None:
        for source in known.sources:
            for terms, grades in getattr(self, source):
                known.learn(source, terms, grades)
            log.info(f"The model knows {len(known.tables[f'{source}.keys']):,} {source} phrases whole.")

    def credits(self, encoder: Part) -> dict[str, str]:
        """For the model's card, by source."""
        found = {}
        if encoder.get("auto") is True:
            found["auto"] = f"{self._lexicon.name}, fingerprint {digest(lexicon_files(self._lexicon))}"
        if encoder.get("manu") is True:
            found["manu"] = f"the training trees of {self._treebank.name if self._treebank else 'its corpus'}"
        return found


def _as_model(lexicon: pl.DataFrame, name: str) -> Model:
    tokenizer, encoder = TOKENIZERS.complete("tweet"), ENCODERS.complete({"name": "ngrams", "order": LONGEST})
    parts = tokenizer, {"name": "none"}, encoder, TASKS.complete("pmi"), None
    model, (usable, terms) = (
        Model(Blueprint(*parts, ["negative", "positive"]), NoWords(), None),
        _terms(lexicon, tokenizer),
    )
    assert isinstance(model.task, PMI)
    model.task.take(usable, keys_of(terms))
    model.task.lexicon, model.about = lexicon, {"title": name, "description": f"The sentiment lexicon {name}."}
    return model


def convert(source: Location, out: Location, encoding: str = "utf-8") -> int:
    """Write the lexicon as a `.txt` file in NRC's format, a `.parquet` file or a model folder. Gives its terms."""
    if (target := place(out)).exists():
        raise UserError(f"{out} exists; name a new file or folder.")
    if suffix_of(target) in (".csv", ".tsv", ".xlsx", ".json", ".jsonl") or target.name.lower().endswith(".gz"):
        raise UserError(f"{out} is no form of a lexicon; name FILE.txt, FILE.parquet or a folder.")
    lexicon = read_lexicon(path := existing(source, "SOURCE"), encoding)
    if suffix_of(target) in (".txt", ".parquet"):
        write_lexicon(lexicon, target)
    else:
        _as_model(lexicon, path.name).save(target)
    return len(lexicon)
