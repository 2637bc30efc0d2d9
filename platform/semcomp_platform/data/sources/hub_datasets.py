"""A dataset on the Hugging Face Hub, named `hf:OWNER/NAME[/CONFIG][@REVISION]`, as a folder of its Parquet files."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any

import yaml

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint, suffix_of
from semcomp.io.hub import PREFIX, asking_hub, repository, snapshot
from semcomp.io.locks import lock_on
from semcomp_platform.data.tables.formats import PARQUET
from semcomp_platform.data.tables.layout import sort_out
from semcomp_platform.data.tables.listing import matches

CARD = "README.md"
CONVERTED = "refs/convert/parquet"
"""The branch in which the Hub keeps a Parquet copy of a dataset."""
PARTIAL = "partial-"
"""Starts the name of a split's folder in that branch if the copy ends before the split does."""

log = logging.getLogger(__name__)


def _parts(name: str) -> tuple[str, str, str | None]:
    """The repository, the config and the revision."""
    path, revision = repository(name)
    parts = path.rstrip("/").split("/")
    return "/".join(parts[:2]), "/".join(parts[2:]), revision


def _card_folder(name: str) -> Path:
    """It is named for the commit."""
    repo, _, revision = _parts(name)
    return snapshot(f"{PREFIX}{repo}{f'@{revision}' if revision else ''}", [CARD], "dataset")


def _home(pinned: str) -> Path:
    return cache_folder() / "hub" / fingerprint(pinned) / _parts(pinned)[0].rpartition("/")[2]


def pinned_dataset(name: str) -> str:
    """The name with the commit that it means now."""
    return name if _home(name).is_dir() else f"{PREFIX}{repository(name)[0].rstrip('/')}@{_card_folder(name).name}"


def _configs(card: Path, name: str) -> dict[str, dict[str, Any]]:
    """Those that the card's header declares with their files."""
    text = card.read_text(encoding="utf-8-sig", errors="replace") if card.is_file() else ""
    try:
        header = yaml.safe_load(text.split("\n---", 1)[0]) if text.startswith("---") else None
        return {str(config["config_name"]): config for config in (header or {}).get("configs") or ()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        log.warning(f"The configs in the {CARD} of {name} cannot be read, so its folders are taken for them.")
        return {}


def _declared(config: dict[str, Any], files: Sequence[PurePath]) -> dict[PurePath, PurePath]:
    """From each file's place in the copy to its place in the repository."""
    entries, folder = config.get("data_files") or "**", str(config.get("data_dir") or "")
    if isinstance(entries, dict):
        entries = [{"split": split, "path": path} for split, path in entries.items()]
    places = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        split, paths = (entry.get("split"), entry.get("path")) if isinstance(entry, dict) else (None, entry)
        for path in paths if isinstance(paths, list) else [paths]:
            for file in files:
                if matches(file.parts, PurePath(folder, str(path)).parts):
                    place = PurePath("data", str(split).replace("/", "-").strip("."), "-".join(file.parts))
                    places[place if split else file] = file
    return places


def _chosen(name: str, files: Sequence[PurePath], configs: dict[str, dict[str, Any]]) -> dict[PurePath, PurePath]:
    """A config is one that the card declares; failing that, a folder or a glob in the repository."""
    repo, config, _ = _parts(name)
    usual = [key for key in configs if len(configs) == 1 or key == "default" or configs[key].get("default")]
    if not config and configs and not usual:
        names = ", ".join(list(configs)[:50])
        raise UserError(
            f"{repo} has several configs ({names}); choose one, as in {PREFIX}{repo}/{next(iter(configs))}."
        )
    if (declared := config or next(iter(usual), "")) in configs:
        log.info(f"Reading the config {declared} of {repo}.")
        return _declared(configs[declared], files)
    if places := {file: file for file in files if matches(file.parts, PurePath(config).parts)}:
        return places
    names = ", ".join(list(configs or dict.fromkeys(file.parts[0] for file in files))[:50])
    raise UserError(f"{repo} has no config {config!r} (it has {names}); give one of those.")


def _require_whole(name: str, files: Iterable[PurePath]) -> None:
    repo, config, commit = _parts(name)
    cut = (folder for file in files for folder in file.parents if folder.name.startswith(PARTIAL))
    if PARTIAL not in config and (folder := next(cut, None)):
        raise UserError(
            f"The Parquet copy of {repo} has only the first part of a split, in {folder}; download the dataset's own "
            f"files and give their folder, or ask for that part as {PREFIX}{repo}/{folder}@{commit}."
        )


def _copy(name: str, folder: Path) -> None:
    """Links into the hub's cache. A choice that is unclear is refused before any table is downloaded."""
    from huggingface_hub import HfApi, hf_hub_download

    repo, config, commit = _parts(name)
    with asking_hub(name):
        listed = sorted(map(PurePath, HfApi().list_repo_files(repo, repo_type="dataset", revision=commit)))
    files = [
        file for file in listed if suffix_of(file) in PARQUET and not file.is_absolute() and ".." not in file.parts
    ]
    if not files or not (places := _chosen(name, files, _configs(_card_folder(name) / CARD, name))):
        copy = f"{PREFIX}{repo}{f'/{config}' if config else ''}@{CONVERTED}"
        raise UserError(f"{name} has no Parquet files; try the Hub's own copy in that format, {copy}.")
    _require_whole(name, places.values())
    sort_out(places, name.partition("@")[0], whole=True)
    log.info(f"Downloading {len(places):,} Parquet files of {name}")
    with atomic_write(folder) as draft:
        for place, file in places.items():
            with asking_hub(name):
                cached = hf_hub_download(repo, file.as_posix(), repo_type="dataset", revision=commit)
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            (draft / place).symlink_to(Path(cached).resolve())


def downloaded_dataset(name: str) -> Path:
    """Once a commit is here, its name needs no network."""
    folder = _home(pinned := pinned_dataset(name))
    log.info(f"The dataset is {pinned}")
    with lock_on(folder):
        if not folder.is_dir() or not all(link.exists() for link in folder.rglob("*")):
            _copy(pinned, folder)
    return folder
