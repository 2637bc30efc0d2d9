"""A sentiment lexicon as a table, and its files: NRC's format, and Parquet."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from semcomp.errors import UserError, check_version
from semcomp.io.atomic import atomic_write
from semcomp.io.files import has_more_lines, read_json, read_lines, suffix_of
from semcomp.io.paths import AnyPath
from semcomp.serialization.checksums import verify

FORMAT_VERSION = 1
FILE = "lexicon.parquet"
"""In a model folder."""
SCHEMA = pl.Schema({"term": pl.String, "score": pl.Float64, "positive": pl.Int64, "negative": pl.Int64})
"""A term's tokens have a space between them. The counts are null where a file gives none."""

MAX_TERMS = 50_000_000
TITLE_LINES = 10

_SEPARATORS = "\t;,"
_NUMBER = r'"?([-+]?(?:\d++(?:[.,]\d++)?|\.\d++)(?:[eE][-+]?\d{1,3})?)"?'
_COUNT = r'"?(\d{1,18})(?:\.0+)?"?'
_FIGURE = re.compile(rf"[{_SEPARATORS}] *+{_NUMBER} *+(?:[{_SEPARATORS}]|$)")
_NO_FIGURE = re.compile(
    rf'(?i)[{_SEPARATORS}] *+"?([-+]?inf(inity)?|nan|n/?a|null|#[a-z]\S*)"? *+(?:[{_SEPARATORS}]|$)'
)
_HEADER = re.compile(rf'(?i)[{_SEPARATORS}] *+"?(score|pmi|value|weight)"? *+(?:[{_SEPARATORS}]|$)')

log = logging.getLogger(__name__)


def grades_of(scores: ArrayLike) -> NDArray[np.int8]:
    """0 up to -2, 1 up to -1, 2 short of 1, 3 short of 2, and 4 from there on."""
    values = np.asarray(scores)
    return (2 + np.sign(values) * np.abs(values).clip(max=2).astype(np.int8)).astype(np.int8)


def _pattern(separator: str) -> re.Pattern[str]:
    number, gap = _NUMBER.replace("[.,]", r"\.") if separator == "," else _NUMBER, f" *+{separator} *+"
    return re.compile(rf"([^\t]+?){separator} *+{number}(?:{gap}{_COUNT}{gap}{_COUNT})?[ {separator}]*+")


def _too_many(file: Path) -> UserError:
    return UserError(f"{file} has over {MAX_TERMS:,} lines; leave out its rarest terms.")


def _may_be_title(line: str) -> bool:
    """Not if a field is a number or stands for a missing one, nor if it opens a quoted cell that it does not close."""
    return not (_FIGURE.search(line) or _NO_FIGURE.search(line) or (line[0] == '"' and line.count('"') % 2))


def _entries(file: Path, encoding: str) -> Iterator[tuple[str, float, int | None, int | None]]:
    """The first entry settles the separator. Lines above it may be titles, down to a header that names the score."""
    if has_more_lines(file, MAX_TERMS):
        raise _too_many(file)
    patterns, settled = {separator: _pattern(separator) for separator in _SEPARATORS}, ""
    headed = False
    for number, line in enumerate(read_lines(file, encoding), 1):
        if not (line := line.removesuffix("\n")).strip(f" {_SEPARATORS}"):
            continue
        settled = settled or next((mark for mark in patterns if patterns[mark].fullmatch(line)), "")
        if not (settled or headed) and number <= TITLE_LINES and _may_be_title(line):
            headed = bool(_HEADER.search(line))
            log.warning(f"{file}, line {number}, is taken for a title or a header: {line[:60]!r}")
            continue
        # One of NRC's terms is a lone byte-order mark.
        if settled and line[0] == settled and patterns[settled].fullmatch(f"x{line}"):
            log.warning(f"{file}, line {number}, has a score and no visible term, and is left out.")
            continue
        match = patterns[settled].fullmatch(line) if settled else None
        if not match or not match[1].strip() or not math.isfinite(score := float(match[2].replace(",", "."))):
            raise UserError(f"{file}, line {number}, is not a term, its score and perhaps two counts; mend it.")
        if number > MAX_TERMS:
            raise _too_many(file)
        # NRC's terms may hold quotes, so between tabs they count as quoting only where the score has them too.
        quoting = settled != "\t" or line[match.start(2) - 1] == '"'
        quoted = re.fullmatch(r'"((?:[^"]|"")+)"', match[1]) if quoting else None
        term = quoted[1].replace('""', '"') if quoted else match[1]
        positive, negative = (int(count) if count else None for count in match.group(3, 4))
        yield term.strip(" "), score, positive, negative


def _read_parquet(file: Path) -> pl.DataFrame:
    try:
        version = pl.read_parquet_metadata(file).get("semcomp_lexicon", str(FORMAT_VERSION))
        check_version(int(version) if version.isdigit() else None, FORMAT_VERSION, file)
        if pl.scan_parquet(file, glob=False).select(pl.len()).collect().item() > MAX_TERMS:
            raise _too_many(file)
        table = pl.read_parquet(file, glob=False).rename(str.lower)
        counts = [pl.lit(None).alias(name) for name in ("positive", "negative") if name not in table.columns]
        table = table.with_columns(counts).select(list(SCHEMA)).cast(SCHEMA)
    except (pl.exceptions.PolarsError, OSError):
        raise UserError(f"{file} is no Parquet file with text in 'term' and numbers in 'score'; mend it.") from None
    sound = (pl.col("term").str.strip_chars(" ") != "") & pl.col("score").is_finite()
    if len(bad := table.select(sound.fill_null(False).not_().arg_true())):
        raise UserError(f"{file}, row {bad.item(0, 0) + 1}, has no term or no finite score; mend it.")
    return table


def lexicon_files(path: Path) -> list[Path]:
    """The file itself; that of a model or run folder; or those of NRC's folder, less its pairs that stand apart."""
    if not path.is_dir():
        return [path]
    stored = [file for file in (path / FILE, path / "model" / FILE) if file.is_file()]
    nrc = [
        file for file in path.iterdir() if re.fullmatch(r"(uni|bi|tri)grams-pmilexicon\.txt(\.gz)?", file.name.lower())
    ]
    if not (stored or nrc):
        raise UserError(f"{path} holds no {FILE} and no unigrams-pmilexicon.txt; give a lexicon's file or folder.")
    return stored[:1] or sorted(nrc)


def read_lexicon(path: Path, encoding: str = "utf-8") -> pl.DataFrame:
    parts = []
    for file in lexicon_files(path):
        if path.is_dir() and file.name == FILE and (index := file.with_name("config.json")).is_file():
            verify(file.parent, read_json(index), file.parent, only=[FILE])
        parquet = suffix_of(file) in (".parquet", ".pq")
        parts.append(_read_parquet(file) if parquet else pl.DataFrame(_entries(file, encoding), SCHEMA, orient="row"))
    table = pl.concat(parts).unique(maintain_order=True)
    if len(twice := table.filter(pl.col("term").is_duplicated())):
        raise UserError(f"{path} has the term {twice['term'][0][:60]!r} with different figures; keep one.")
    if table.is_empty():
        raise UserError(f"{path} has no terms; write one on each line, with a tab and its score.")
    return table


def write_lexicon(table: pl.DataFrame, path: AnyPath) -> None:
    """Parquet has each term's `grade` too. NRC's format rounds the scores to three places."""
    with atomic_write(path) as draft:
        if suffix_of(path) == ".parquet":
            graded = table.with_columns(grade=grades_of(table["score"]))
            graded.write_parquet(draft, metadata={"semcomp_lexicon": str(FORMAT_VERSION)})
        else:
            table.write_csv(draft, include_header=False, separator="\t", quote_style="never", float_precision=3)
