"""The one rule for folders and globs: which files are read, the split of each, and which are skipped."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Generic, NamedTuple, TypeVar

from semcomp.errors import UserError
from semcomp.io.files import suffix_of
from semcomp.io.paths import AnyPath
from semcomp_platform.data.splits import UNLABELLED, splits_in, starts_with_split, words_of
from semcomp_platform.data.tables.faults import log
from semcomp_platform.data.tables.formats import PARQUET, SAVE_AS, SUFFIXES, holds_rows
from semcomp_platform.data.tables.listing import is_glob, is_hidden, listing, root_of
from semcomp_platform.data.tables.partitions import Partition, partitions_of

MOST_NAMED = 50
TO_LABEL = "to-label"
"""How the name starts of a run's list of rows to label. Filled in, it is training rows, whatever lies beside it."""

_SIDE_FILES = re.compile(r"(readme|licen[cs]e|dataset_(infos?|dict)|(state|manifest)\.json$)\b", re.IGNORECASE)
_SPLIT_KEYS = ("set", "subset", "dataset", "fold", "partition")
"""Partitions whose value may be a split's name. One called `split` is a column, and is read as any such column is."""
_NO_LABELS = "unsupervised, so in no split"
_NO_SPLIT = "named for no split"
_OTHER_FORMAT = "of another format"
_LEFTOVERS = {"old", "copy", "backup", "bak", "pred", "preds", "prediction", "predictions", "submission"}
_PART_NUMBER = re.compile(r"(?<![a-z\d])[\da-f]{12,}(?![a-z\d])|(?<![v\d])\d+")

P = TypeVar("P", bound=AnyPath)


class TableFile(NamedTuple, Generic[P]):
    """With `groups`, only those row groups of a Parquet file."""

    path: P
    split: str | None = None
    partition: Partition = ()
    groups: range | None = None


@dataclass(frozen=True)
class TableSet:
    """`skipped` has paths from `root`, under the reason."""

    source: AnyPath
    root: AnyPath
    tables: Sequence[TableFile]
    skipped: Mapping[str, Sequence[PurePath]] = field(default_factory=dict)

    def name(self, table: TableFile) -> str:
        return table.path.relative_to(self.root).as_posix()

    @property
    def is_parquet(self) -> bool:
        return all(suffix_of(table.path) in PARQUET for table in self.tables)

    @property
    def unlabelled(self) -> list[TableFile]:
        """The skipped tables that are named for having no labels."""
        return [TableFile(self.root / path.as_posix(), UNLABELLED) for path in self.skipped.get(_NO_LABELS, ())]

    @property
    def has_answers(self) -> bool:
        return any(table.path.name.startswith(TO_LABEL) for table in self.tables)

    def with_unlabelled(self) -> "TableSet":
        skipped = {reason: paths for reason, paths in self.skipped.items() if reason != _NO_LABELS}
        return TableSet(self.source, self.root, [*self.tables, *self.unlabelled], skipped)

    def announce(self) -> None:
        if self.source.is_file():
            return
        by_split = defaultdict(list)
        for table in self.tables:
            by_split[table.split].append(self.name(table))
        for split, names in by_split.items():
            log.info(f"Reading{f' as {split}' if split else ''}, in {self.root}: {_listed(names)}.")
        for reason, paths in self.skipped.items():
            (log.info if reason in ("hidden", "no table", _OTHER_FORMAT) else log.warning)(
                f"Skipped ({reason}): {_listed(paths)}."
            )


def _listed(names: Sequence[object], most: int = MOST_NAMED) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


class _Named(NamedTuple):
    """The split that a path names, and the place in it of the file or folder that does."""

    split: str
    depth: int


def _named(path: PurePath, source: object) -> _Named | None:
    found = []
    for depth, part in enumerate(path.parts):
        is_file = depth == len(path.parts) - 1
        key, equals, value = part.partition("=")
        if equals and not is_file:
            unlabelled = key.lower() == "split" and splits_in(value) == {UNLABELLED}
            part = value if unlabelled or key.lower() in _SPLIT_KEYS else ""
        splits = splits_in(part)
        if splits == {"train", "dev"} and is_file:
            splits = {"train"}
        if len(splits) == 1:
            found.append(_Named(splits.pop(), depth))
        elif splits and is_file and not found:
            raise UserError(f"In {source}, {path} is named for several splits; rename it, or give it by itself.")
    if found and found[0].split == "train" and (other := {one.split for one in found} & {"dev", "test"}):
        folder = PurePath(*path.parts[: found[0].depth + 1])
        raise UserError(
            f"In {source}, {path} is named for train and for {min(other)}; move it, or give {folder} itself."
        )
    return found[0] if found else None


def _stem(name: str) -> str:
    """What the numbered parts of one table have in common."""
    return _PART_NUMBER.sub("#", name.lower().partition(".")[0])


def _format(path: PurePath) -> str:
    return ".parquet" if suffix_of(path) in PARQUET else suffix_of(path)


def _require_one_table(paths: Mapping[PurePath, _Named], source: object, chosen: bool) -> None:
    """The files of one split. Those that a glob has `chosen` may differ in folder and name, unless one is a copy's."""
    split = next(iter(paths.values())).split
    if not chosen:
        folders = {"/".join(part for part in path.parts[: tag.depth] if "=" not in part) for path, tag in paths.items()}
        if len(folders) > 1:
            names = sorted(folder or "." for folder in folders)
            raise UserError(
                f"{source} holds several configs, each with a {split} split ({_listed(names)}); choose one by adding "
                f"it to the name, as in /{names[-1]}."
            )
    stems = {_stem(path.parts[tag.depth]): PurePath(*path.parts[: tag.depth + 1]) for path, tag in paths.items()}
    if len(stems) > 1 and (not chosen or any(a != b and b.startswith(a) for a in stems for b in stems)):
        raise UserError(
            f"It is unclear which of {_listed(list(stems.values()), 6)} is the {split} split of {source}; move the "
            f"others away, or put those that belong together in a folder named {split}."
        )


def _several_formats(source: object, what: str, paths: Sequence[PurePath]) -> UserError:
    remedy = "keep one copy of each, or give a quoted glob such as 'FOLDER/*.csv'"
    return UserError(f"{source} holds {what} in several formats ({_listed(paths)}); {remedy}.")


def _one_format(paths: Sequence[PurePath], source: object, of_split: bool) -> list[PurePath]:
    """Beside Parquet files, other formats are not data; nor are .txt and .json beside any other table."""
    kept = [path for path in paths if suffix_of(path) not in (".txt", ".json")] or list(paths)
    if not of_split:
        kept = [path for path in kept if suffix_of(path) in PARQUET] or kept
    if len(formats := {_format(path): path for path in kept}) > 1:
        raise _several_formats(source, "a split" if of_split else "tables", [*formats.values()])
    copies: dict[PurePath, PurePath] = {}
    for path in kept:
        unpacked = path.with_name(re.sub(r"\.(gz|zstd?)$", "", path.name, flags=re.IGNORECASE))
        if copies.setdefault(unpacked, path) != path:
            raise UserError(f"{source} holds both {copies[unpacked]} and {path}; keep one copy.")
    return kept


def _require_no_leftover(named: Mapping[PurePath, _Named], source: object) -> None:
    words = {path: set(words_of(path.parts[tag.depth])) for path, tag in named.items()}
    shared = set.intersection(*words.values())
    for path in named:
        if (words[path] - shared) & _LEFTOVERS:
            raise UserError(
                f"It is unclear whether {path} is the {named[path].split} split of {source}; rename or move it."
            )


def _by_split(tables: Sequence[PurePath], source: object, chosen: bool) -> dict[PurePath, _Named]:
    named = {path: tag for path in tables if (tag := _named(path, source))}
    at_top = {tag.split for tag in named.values() if tag.depth == 0}
    if not chosen and "train" in at_top:
        # A backup in a subfolder is no second config, but a test split there is still the test split.
        named = {path: tag for path, tag in named.items() if tag.depth == 0 or tag.split not in at_top}
    for split in dict.fromkeys(tag.split for tag in named.values()):
        _require_one_table({path: tag for path, tag in named.items() if tag.split == split}, source, chosen)
    if named and not chosen:
        _require_no_leftover(named, source)
    return named


def _require_clear(named: Mapping[PurePath, _Named], unnamed: Sequence[PurePath], source: object) -> None:
    """Tables of no split are skipped only where the others are plainly the whole dataset."""
    splits = {tag.split for tag in named.values()} - {UNLABELLED}
    leading = all(starts_with_split(path.parts[tag.depth]) for path, tag in named.items() if tag.split in splits)
    if splits and ("train" not in splits or (len(splits) == 1 and not leading)):
        path = next(path for path in named if named[path].split in splits)
        raise UserError(
            f"In {source}, {path} is named for {named[path].split}, but {_listed(unnamed, 6)} for no split; name each "
            "table train, dev or test, or give one by itself."
        )


def sort_out(
    paths: Iterable[PurePath], source: object, *, whole: bool = False, chosen: bool = False
) -> tuple[dict[PurePath, str | None], dict[str, list[PurePath]]]:
    """From paths in a folder: the tables to read with their splits, and what is skipped, by reason."""
    tables, skipped = [], defaultdict(list)
    for path in sorted(paths):
        if path.name == "_delta_log" and not chosen:
            raise UserError(f"{source} is a Delta table, whose files hold deleted rows too; export it as Parquet.")
        if any(map(is_hidden, path.parts)):
            skipped["hidden"].append(path)
        elif suffix_of(path) not in SUFFIXES or _SIDE_FILES.match(path.name):
            skipped["no table"].append(path)
        else:
            tables.append(path)
    if not tables:
        others = f" (it has {_listed(skipped['no table'], 6)})" if skipped["no table"] else ""
        raise UserError(f"{source} holds no table{others}; give the table itself, or {SAVE_AS}.")
    answers = [path for path in tables if not whole and path.as_posix().startswith(TO_LABEL) and len(path.parts) == 1]
    tables = [path for path in tables if path not in answers]
    named = _by_split(tables, source, chosen)
    groups = defaultdict(list)
    for path in tables:
        groups[named[path].split if path in named else None].append(path)
    if whole:
        formats = {_format(path) for path in named}
        if formats and (strangers := [path for path in groups[None] if _format(path) not in formats]):
            skipped[_NO_SPLIT] += strangers
            groups[None] = [path for path in groups[None] if _format(path) in formats]
    else:
        if UNLABELLED in groups and (answers or len(groups) > 1):
            skipped[_NO_LABELS] = groups.pop(UNLABELLED)
        if groups.keys() - {None} and (unnamed := groups.pop(None, None)):
            _require_clear(named, unnamed, source)
            skipped[_NO_SPLIT] = unnamed
    read: dict[PurePath, str | None] = {}
    for split, files in groups.items():
        read |= dict.fromkeys(_one_format(files, source, split is not None), split)
        skipped[_OTHER_FORMAT] += [path for path in files if path not in read]
    read |= dict.fromkeys(answers, "train" if any(read.values()) else None)
    return dict(sorted(read.items())), {reason: files for reason, files in skipped.items() if files}


def _require_none_lost(read: Collection[PurePath], others: Iterable[PurePath], root: AnyPath) -> None:
    """A file of another format is skipped only if it holds no rows, or is by its name a copy of one that is read."""
    names = {path.name.partition(".")[0] for path in read}
    for path in others:
        if path.name.partition(".")[0] not in names and holds_rows(root / path.as_posix()):
            raise _several_formats(root, "tables", [next(iter(read)), path])


def find_tables(source: AnyPath, whole: bool = False) -> TableSet:
    """A file, or the tables of a folder or a glob. `whole` is for work that has no use for splits.

    It reads the tables that are in no split too.
    """
    if not source.is_dir() and not is_glob(source):
        return TableSet(source, source.parent, [TableFile(source)])
    root = root_of(source)
    try:
        read, skipped = sort_out(listing(source), source, whole=whole, chosen=source != root)
    except OSError as error:
        raise UserError(f"{error.filename} cannot be listed ({error.strerror}); check its permissions.") from None
    _require_none_lost(read, skipped.get(_OTHER_FORMAT, ()), root)
    partitions = partitions_of(root, list(read))
    return TableSet(source, root, [TableFile(root / path, read[path], partitions[path]) for path in read], skipped)
