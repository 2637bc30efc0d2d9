"""What is written of a frame that a corpus reads, and for how long: the columns used, until the work is done."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.io.scratch import scratch_folder
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from semcomp_platform.corpora.public.sentences import SentenceCorpus
from semcomp_platform.corpora.tables.documents import Passages
from semcomp_platform.corpora.tables.table import Table
from semcomp_platform.data.frames import Source, is_frame, located
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.storage_checks import shards_kept_in

_RUN = "run.txt"
"""In a folder of copies, the path of the run that it is for."""
_GRACE_SECONDS = 3600
"""A run has its copies a moment before it has its own folder."""


def used_columns(*corpora: Mapping[str, Any]) -> set[str] | None:
    """All that their settings could name, and the columns of trees beside those. None if one may read others."""
    names = set[str]()
    for corpus in corpora:
        kind: Any = CORPORA.find(corpus["name"]) if corpus["name"] in CORPORA.built_in else object
        if not issubclass(kind, (Table, Passages, SentenceCorpus)) or kind.public == "always":
            return None
        settings = [value for key, value in CORPORA.complete(corpus).items() if key != "name"]
        for value in settings:
            names.update(one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str))
    return names | {f"{name}_binary_parse" for name in names}


def _is_unfinished(out: AnyPath) -> bool:
    return any((out / name).exists() for name in ("run.json", "sweep.json")) and not (out / "metrics.json").exists()


def _clear_abandoned(frames: Path) -> None:
    """The copies for runs whose folders have been deleted."""
    for note in frames.glob(f"*/{_RUN}"):
        with suppress(OSError):
            out = as_path(note.read_text(encoding="utf-8", errors="surrogateescape"))
            if isinstance(out, Path) and not out.exists() and time.time() - note.stat().st_mtime > _GRACE_SECONDS:
                remove_folder(note.parent)


@contextmanager
def for_training(source: Source, corpus: Mapping[str, Any], out: AnyPath) -> Iterator[Location | None]:
    """The source as a path. A frame's copy and its shards stay in the cache while the run in `out` is unfinished."""
    frames, name = cache_folder() / "frames", str(out.resolve() if isinstance(out, Path) else out)
    _clear_abandoned(frames)
    if not (existed := (folder := frames / f"run-{fingerprint(name)}").exists()) and not is_frame(source):
        yield source
        return
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _RUN).write_text(name, encoding="utf-8", errors="surrogateescape")
    try:
        with located(source, folder=folder, columns=used_columns(corpus)) as path, shards_kept_in(folder / "shards"):
            yield path
    except BaseException:
        # Copies that were there already may be those of a command that still runs.
        if not (existed or _is_unfinished(out)):
            remove_folder(folder)
        raise
    remove_folder(folder)


def _corpus_of(model: Location) -> Mapping[str, Any]:
    about = {} if (found := find_model(model)).is_baseline else read_config(found.where)[1]["about"]
    return about.get("data", {}).get("corpus", {"name": ""})


@contextmanager
def for_scoring(
    source: Source, sets: Sequence[str], settings: Mapping[str, Any], *models: Location
) -> Iterator[Location | None]:
    """The source as a path. A frame's copy and its shards last as long as the block.

    With no `sets`, the `models` read it as their own corpora do under `settings`.
    """
    if not is_frame(source):
        yield source
        return
    columns = None if sets else used_columns(*({**_corpus_of(model), **settings} for model in models if model))
    with (
        scratch_folder() as scratch,
        located(source, folder=scratch, columns=columns) as path,
        shards_kept_in(scratch / "shards"),
    ):
        yield path
