"""The whole of `semcomp data`: which public corpora and sets are at hand, and fetching the others."""

from collections.abc import Iterable, Sequence
from typing import Any

from semcomp.errors import UserError, unknown
from semcomp.io.paths import Location, as_path
from semcomp_platform.data.sources.catalog import DataSet, catalog
from semcomp_platform.data.sources.holdings import at_hand, copy_into, obtain
from semcomp_platform.data.sources.mirror import Mirror
from semcomp_platform.evaluations import SUITES, members
from semcomp_platform.registry import CORPORA, EVALUATIONS


def inventory(names: Sequence[str], fetch: bool, out: Location | None) -> dict[str, Any]:
    mirror, readers, skipped = Mirror.chosen(), _readers(), {}
    chosen = _chosen(names, readers)
    if out is not None and as_path(out).is_file():
        raise UserError(f"{out} is a file; give --out a folder.")
    for name, asked in chosen.items() if fetch or out is not None else ():
        try:
            files = obtain(catalog()[name])
        except UserError as error:
            if asked:
                raise
            skipped[name] = str(error)
        else:
            if out is not None:
                copy_into(as_path(out), catalog()[name].folder, files)
    facts = {name: _facts(catalog()[name]) | {"read_by": readers[name]} for name in chosen}
    return {"datasets": facts, "skipped": skipped, "mirror": mirror and mirror.url}


def _facts(entry: DataSet) -> dict[str, Any]:
    place, files = at_hand(entry)
    return entry.model_dump(include={"title", "folder", "size", "terms", "source"}) | {
        "downloads": [{"url": one.url, "sha256": one.sha256} for one in entry.downloads.values()],
        "by_hand": entry.by_hand,
        "at_hand": place,
        "files": sorted(map(str, files)),
        "bytes": sum(files.values()),
    }


def _readers() -> dict[str, list[str]]:
    """The built-in corpora and evaluations that read each data set."""
    folders = [(name, kinds.find(name).folder) for kinds in (CORPORA, EVALUATIONS) for name in kinds.built_in]
    return {
        name: sorted({reader for reader, folder in folders if folder == entry.folder or reader == name})
        for name, entry in catalog().items()
    }


def _chosen(names: Iterable[str], readers: dict[str, list[str]]) -> dict[str, bool]:
    """Each data set, with whether it was asked for by name."""
    sets = {reader: name for name in readers for reader in readers[name]} | {name: name for name in catalog()}
    chosen = dict[str, bool]()
    for name in (one.strip().lower() for given in names for one in given.split(",")):
        if name in SUITES:
            chosen |= {sets[one]: False for one in members(name) if one in sets and sets[one] not in chosen}
        elif name in sets:
            chosen[sets[name]] = True
        elif name in CORPORA.names() or name in EVALUATIONS.names():
            raise UserError(f"{name} has no data set in the catalog; `semcomp data` lists those that there are.")
        else:
            raise unknown("data set or suite", name, {*sets, *SUITES})
    chosen |= {other: False for name in chosen for other in catalog()[name].also if other not in chosen}
    return chosen or dict.fromkeys(catalog(), False)
