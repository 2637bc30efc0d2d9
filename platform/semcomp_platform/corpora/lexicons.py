"""Where a phrase lexicon's entries come from; and `semcomp lexicon`."""

import logging
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from semcomp.config import ComponentSpec
from semcomp.embeddings.embedding import NoEmbedding
from semcomp.errors import UserError
from semcomp.features.ngrams import keys_of
from semcomp.io.files import read_lines, suffix_of
from semcomp.io.paths import Location, as_path
from semcomp.io.shards import Shards
from semcomp.lexical.lexicon import grades_of, read_lexicon, write_lexicon
from semcomp.lexical.phrase_lexicon import LONGEST, Grades
from semcomp.model import Model
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS
from semcomp.sentences import Sentences, flattened
from semcomp.serialization.config import ModelConfig
from semcomp.structure.brackets import split_trees
from semcomp.tasks.counting.pmi import PMI
from semcomp_platform.corpora.public.sst import SST, split_files
from semcomp_platform.data.sources.catalog import catalog, find_folder
from semcomp_platform.data.sources.directory import existing
from semcomp_platform.registry import CORPORA

log = logging.getLogger(__name__)

Graded = tuple[Sentences, Grades]


def _terms(lexicon: pl.DataFrame, tokenizer: ComponentSpec) -> tuple[pl.DataFrame, Sentences]:
    """The entries that the tokenizer makes one to three tokens of, the commonest first, and those tokens."""
    lexicon = lexicon.sort(pl.sum_horizontal("positive", "negative"), descending=True, maintain_order=True)
    splitter = TOKENIZERS.build(tokenizer)
    tokens = [splitter.split(splitter.normalized_text(term), LONGEST + 1) for term in lexicon["term"]]
    usable = [0 < len(term) <= LONGEST for term in tokens]
    if not any(usable):
        raise UserError(f"The lexicon has no term of up to {LONGEST} tokens; give one that has.")
    if not all(usable):
        log.info(f"{usable.count(False):,} of the lexicon's terms have over {LONGEST} tokens or none, and go unused.")
    return lexicon.filter(usable), Sentences.of([term for term, kept in zip(tokens, usable, strict=True) if kept])


def _labelled_phrases(rows: pa.Table) -> Graded:
    sentences, labels = Sentences.from_rows(rows), flattened(rows["phrase_labels"])[0]
    grades = np.array(pc.index_in(labels, pa.array(SST.labels)).fill_null(-1), np.int8)
    starts, stops = sentences.trees.spans
    nodes = np.flatnonzero((stops - starts <= LONGEST) & (grades >= 0))
    return sentences.phrases(nodes), grades[nodes]


def lexicon_path(choice: str) -> Path:
    """What a recipe's `lexicon` means."""
    if choice != "nrc":
        return existing(choice, "the recipe's lexicon")
    if (folder := find_folder("nrc-lexicon")) and (found := sorted(folder.glob("NRC-Hashtag*"))):
        return found[0]
    raise catalog()["nrc-lexicon"].missing("build one with tweets/pmi-lexicon and give it with --set lexicon=PATH")


def lexicon_phrases(path: Path, tokenizer: ComponentSpec) -> list[Graded]:
    lexicon, terms = _terms(read_lexicon(path), tokenizer)
    return [(terms, grades_of(lexicon["score"]))]


def treebank_path(choice: str, shards: Shards) -> Path | None:
    """What a recipe's `treebank` means; None for the recipe's own corpus."""
    if choice == "auto" and "phrase_labels" in shards.columns:
        return None
    found: Path = CORPORA.build("sst").locate(None if choice == "auto" else existing(choice, "the recipe's treebank"))
    return found


def treebank_phrases(path: Path | None, shards: Shards) -> list[Graded]:
    """The short labelled phrases of its training trees."""
    if path is None:
        return list(map(_labelled_phrases, shards.split("train").tables()))
    if not (file := split_files(path).get("train")):
        raise UserError(f"{path} has no train.txt, and phrases come from no other; give one that has.")
    sst, trees = CORPORA.build("sst"), split_trees(read_lines(file, remedy="save it as UTF-8"), str(file))
    rows = [sst.example({"tree": tree, "where": f"{file}, line {line},"}) for line, tree in trees]
    return [_labelled_phrases(pa.Table.from_pylist(rows, sst.schema))]


def _as_model(lexicon: pl.DataFrame, name: str) -> Model:
    tokenizer, encoder = TOKENIZERS.complete("tweet"), ENCODERS.complete({"name": "ngrams", "order": LONGEST})
    parts = tokenizer, {"name": "none"}, encoder, TASKS.complete("pmi"), None
    model = Model(ModelConfig(*parts, ["negative", "positive"]), NoEmbedding(), None)
    usable, terms = _terms(lexicon, tokenizer)
    assert isinstance(model.task, PMI)
    model.task.take(usable, keys_of(terms))
    model.task.lexicon, model.about = lexicon, {"title": name, "description": f"The sentiment lexicon {name}."}
    return model


def convert(source: Location, out: Location, encoding: str = "utf-8") -> int:
    """Write the lexicon as a `.txt` file in NRC's format, a `.parquet` file or a model folder. Gives its terms."""
    if (target := as_path(out)).exists():
        raise UserError(f"{out} exists; name a new file or folder.")
    if suffix_of(target) in (".csv", ".tsv", ".xlsx", ".json", ".jsonl") or target.name.lower().endswith(".gz"):
        raise UserError(f"{out} is no form of a lexicon; name FILE.txt, FILE.parquet or a folder.")
    lexicon = read_lexicon(path := existing(source, "SOURCE"), encoding)
    if suffix_of(target) in (".txt", ".parquet"):
        write_lexicon(lexicon, target)
    else:
        _as_model(lexicon, path.name).save(target)
    return len(lexicon)
