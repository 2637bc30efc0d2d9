"""The whole of `semcomp index`: find what has changed, choose the model, embed, and publish one new version."""

import logging
import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from semcomp.errors import UserError
from semcomp.features.languages import languages_of, named_languages
from semcomp.io.atomic import atomic_write, needing_room
from semcomp.io.files import fingerprint
from semcomp.io.hub import on_hub
from semcomp.io.locks import claimed
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.io.shards import read_shard, write_arrow
from semcomp.search.stored.database import require_supported
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.folder import WORK
from semcomp.search.stored.layout import Layout
from semcomp.search.stored.manifest import Manifest, read_manifest
from semcomp.search.stored.rows import RowMaker
from semcomp.search.stored.version import Version
from semcomp.serialization.reference import ModelReference, find_model
from semcomp_platform.batch.indexing import adapting, destination
from semcomp_platform.batch.indexing.changes import Changes
from semcomp_platform.batch.indexing.folders import FolderSource
from semcomp_platform.batch.indexing.staging import Part, restage
from semcomp_platform.batch.indexing.tables import TableSource
from semcomp_platform.corpora.tables.beir import Beir
from semcomp_platform.data.documents import document_files
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.stored import stored_tables
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards
from semcomp_platform.runtime.storage_checks import require_output, require_readable, require_writable

ROW_CHARACTERS = 500
"""A longer passage counts as several rows, to tell whether the work is worth starting Ray for."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """`options` are those of `column`, `title`, `id`, `language` and `encoding` that were given, to remember."""

    source: Location
    is_frame: bool
    options: Mapping[str, Any]
    model: Location | None = None
    relearn: bool = False
    replace: bool = False


@dataclass(frozen=True)
class _Embed:
    make: RowMaker

    def __call__(self, task: tuple[Part, AnyPath]) -> None:
        part, target = task
        with atomic_write(target) as draft:
            write_arrow(self.make(*part.read()), draft)


def index(
    cluster: Cluster, pool: Pool, request: Request, out: Location, train: adapting.Train | None = None
) -> dict[str, Any]:
    """It needs no way to `train` if the request names a model."""
    require_supported(folder := as_path(out))
    if request.model is not None and request.relearn:
        raise UserError("--relearn adapts a model, and --model names another; give one of them.")
    path = stored_tables(request.source, "SOURCE") or existing_tables(request.source, "SOURCE")
    destination.require_index_or_empty(folder, path)
    require_output(folder, "INDEX")
    require_writable(cluster, folder, "INDEX")
    pool.require_room(cluster)
    with claimed(folder, inside=True), needing_room(folder):
        job = _Job(cluster, pool, request, path, folder, train)
        try:
            result = job.run()
        except BaseException:
            # The model and the rows stay for the next command. The store itself may be what failed.
            with suppress(UserError):
                remove_folder(job.staging)
                if not any(job.work.glob("*")):
                    remove_folder(job.work)
            raise
        remove_folder(job.work)
    return result


class _Job:
    def __init__(
        self, cluster: Cluster, pool: Pool, request: Request, path: AnyPath, out: AnyPath, train: adapting.Train | None
    ) -> None:
        self.cluster, self.pool, self.request, self.train = cluster, pool, request, train
        self.path, self.out, self.work, self.staging = path, out, out / WORK, out / WORK / "documents"
        self.base = read_manifest(out)
        self.version = self.base and Version(out, self.base)
        self.before: Mapping[str, Any] = self.base.notes if self.base else {}
        self.options = {**self.before.get("options", {}), **request.options}
        self.name = destination.FRAME if request.is_frame else str(request.source if on_hub(request.source) else path)
        self.notes = {**self.before, "source": self.name, "options": self.options}
        self.languages = named_languages(self.options["language"]) if self.options.get("language") else None
        self.given = None if request.model is None else find_model(request.model)
        digests = self.version.digests().to_pydict() if self.version else {"key": [], "digest": []}
        self.indexed: dict[str, str | None] = dict(zip(digests["key"], digests["digest"], strict=True))
        self.learned = False

    def _source(self) -> FolderSource | TableSource:
        path: Any = self.path
        had_files = bool(self.base and self.base.layout.text is None and self.before.get("source") == self.name)
        if not had_files and (beir := Beir.at(path)):
            return TableSource(beir.part("corpus"), self.options)
        encoding = self.options.get("encoding", "utf-8")
        if (listing := document_files(path, self.options.get("column", "text"), encoding, had_files)) is None:
            return TableSource(path, self.options)
        if named := sorted(self.request.options.keys() & {"column", "title", "id"}):
            raise UserError(f"{self.name} is read as documents, which have no columns; leave --{named[0]} out.")
        return FolderSource(self.cluster, path, listing, encoding, self.out)

    def run(self) -> dict[str, Any]:
        remove_folder(self.staging)
        changes = (source := self._source()).changes(self.indexed, self.before, self.staging)
        changes.announce()
        destination.require_documents(changes, self.indexed, self.name, self.out, self.request.replace)
        if not self.request.replace:
            destination.require_same_source(changes, self.indexed, self.name, self.before)
        self.notes |= changes.notes
        removed = changes.removed(self.indexed)
        manifest = self._publish(changes, removed)
        if isinstance(source, FolderSource):
            source.remember(always=manifest != self.base)
        from_python = {key for key, digest in self.indexed.items() if not digest}
        if replaced := len(from_python & changes.written):
            log.warning(f"The source has replaced {replaced:,} of the documents that Python added or changed.")
        changed = len(changes.written & self.indexed.keys())
        return {
            "added": len(changes.written) - changed,
            "changed": changed,
            "removed": len(removed),
            "unchanged": len(changes.unchanged),
            "skipped": changes.skipped,
            "incomplete": changes.incomplete,
            "from_python": len(from_python) - replaced,
            "documents": manifest.documents,
            "passages": manifest.passages,
            "learned": self.learned,
            "rebuilt": not self.base or manifest.table != self.base.table,
            "version": manifest.version,
            "index": str(self.out),
        }

    def _publish(self, changes: Changes, removed: set[str]) -> Manifest:
        base, staying = self.base, self.indexed.keys() - changes.written - removed
        layout, fits = self._layout(changes.layout, any(self.indexed[key] is None for key in staying))
        is_new = self.given is not None and self.given.digest() != self.before.get("model")
        learns = self.given is None and (not base or self.request.relearn or self._has_drifted(changes, staying))
        if base and fits and not (is_new or learns) and self.languages in (None, base.languages):
            if not (changes.written or removed or base.needs_compaction) and layout == base.layout:
                return base
            files = self._embed(changes.parts, RowMaker.of(self.out, base, layout, self.pool.device), base.model)
            draft = Draft.update(self.out, layout)
            draft.delete(removed | (changes.written & self.indexed.keys()))
        else:
            parts = [*changes.parts, *(restage(self.version, staying, self.staging) if self.version else ())]
            sample = adapting.sample_of(parts, adapting.SAMPLE_PASSAGES if learns else adapting.DRIFT_PASSAGES)
            languages = self.languages or languages_of(text for _, text in sample)
            model = self._model(sample, sum(part.passages for part in parts), learns)
            files = self._embed(parts, RowMaker(model, languages, layout, self.pool.device), model.digest())
            draft = Draft.rebuild(self.out, model, languages, layout)
        if len(files) > 1:
            log.info("Writing the index.")
        draft.append(map(read_shard, files))
        return draft.publish(self.notes)

    def _layout(self, new: Layout, has_others: bool) -> tuple[Layout, bool]:
        """The next version's, and whether the stored rows fit it. Documents from Python keep their own columns."""
        if self.base is None:
            return new, False
        old = self.base.layout
        same_roles = (old.key, old.text, old.title) == (new.key, new.text, new.title)
        if has_others and not same_roles:
            return new.widened(old.schema), False
        if same_roles and (has_others or set(old.schema.names) <= set(new.schema.names)):
            try:
                return old.widened(new.schema), True
            except UserError:
                if has_others:
                    raise
        return new, False

    def _has_drifted(self, changes: Changes, staying: set[str]) -> bool:
        """Only an adapted model learns again, or the one that stands in while there is too little to learn from."""
        if not (self.base and self.version) or self.before.get("model"):
            return False
        written, each = sum(part.passages for part in changes.parts), self.base.passages / max(len(self.indexed), 1)
        stored, learning = round(each * len(staying)), self.before.get("learning", {})
        turnover = learning.get("turnover", 0) + max(written, self.base.passages - stored)
        from_python = sum(digest is None for digest in self.indexed.values())
        due = turnover + each * abs(from_python - learning.get("from_python", 0)) >= adapting.TURNOVER * stored
        measured = {"turnover": 0, "from_python": from_python}
        self.notes["learning"] = learning | (measured if due else {"turnover": turnover})
        if not due or not (written or stored):
            return False
        chance, share = random.Random(0), min(1, adapting.DRIFT_PASSAGES / max(stored, 1))
        keys = chance.sample(sorted(staying), min(len(staying), max(math.ceil(share * len(staying)), 100)))
        old = adapting.sampled(self.version.documents(keys)[0], share * len(staying) / max(len(keys), 1), chance)
        new = adapting.sample_of(changes.parts, adapting.DRIFT_PASSAGES)
        if "unknown" not in learning:
            return adapting.is_enough(old + new)
        unknown = adapting.unknown_share(as_path(self.base.model_name(self.out)), [(old, stored), (new, written)])
        if drifted := unknown - learning["unknown"] > adapting.MOST_DRIFT:
            log.info(f"{unknown:.0%} of the words are new to the model, up from {learning['unknown']:.0%}.")
        return drifted

    def _model(self, sample: adapting.Sample, passages: int, learns: bool) -> ModelReference:
        """For a version in which every passage is embedded."""
        if self.given:
            self.notes |= {"model": self.given.digest(), "learning": {}}
            return self.given
        if self.base and not learns:
            return find_model(self.base.model_name(self.out))
        learning: dict[str, Any] = {"from_python": sum(digest is None for digest in self.indexed.values())}
        self.notes |= {"model": None, "learning": learning}
        if not (self.train and adapting.is_enough(sample)):
            log.info(f"There is too little text to adapt a model to, so {adapting.UNADAPTED} serves until there is.")
            return find_model(adapting.UNADAPTED)
        model, learning["unknown"] = adapting.adapt(sample, passages, self.train, self.work)
        self.learned = True
        return model

    def _embed(self, parts: Sequence[Part], make: RowMaker, identity: object) -> list[AnyPath]:
        """The files of their rows. Those that an earlier command made with a model of that `identity` are kept."""
        folder = self.work / f"rows-{fingerprint([identity, make.languages, repr(make.layout)])}"
        finished = {file.name for file in folder.glob("*")}
        if missing := [part for part in parts if part.file.name not in finished]:
            if make.reference.index:
                require_readable(self.cluster, make.reference.index, "--model")
            count, total = (sum(part.passages for part in some) for some in (missing, parts))
            done = f"; {total - count:,} more are done already" if count < total else ""
            log.info(f"Passages to embed: {count:,}{done}.")
            rows = max(count, sum(part.characters for part in missing) // ROW_CHARACTERS)
            tasks = [(part, folder / part.file.name) for part in missing]
            map_shards(self.cluster, _Embed(make), tasks, "Embedding", self.pool, rows=rows)
        return [folder / part.file.name for part in parts]
