"""A table is read by the columns that its model learned from, which the model's folder records with its corpus."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from semcomp.errors import UserError
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import ModelReference
from semcomp_platform.data.tables import find_column, read_arrow
from semcomp_platform.data.tables.faults import capture_logs

Header = Callable[[Mapping[str, str]], Sequence[str]]
"""Gives the names of all of a table's columns, given those that are wanted."""


def file_header(source: Path, encoding: str) -> Header:
    return lambda wanted: next(read_arrow(source, wanted, encoding, lambda bad: None)).column_names


def corpus_settings(found: ModelReference) -> Mapping[str, Any]:
    """Of the corpus that the model learned from. A baseline has none."""
    return {} if found.is_baseline else settings_in(read_config(found.where)[1].get("about", {}))


def settings_in(about: Mapping[str, Any]) -> Mapping[str, Any]:
    return about.get("data", {}).get("corpus") or {}


def named(settings: Mapping[str, Any], *keys: str) -> tuple[str, ...]:
    """The columns that those of these settings name which the corpus has."""
    return tuple(settings[key] for key in keys if isinstance(settings.get(key), str))


def names_beside(header: Header, columns: Sequence[str]) -> Sequence[str]:
    """All the table's columns, or none unless it has these. Reading it in earnest will say what is amiss."""
    try:
        with capture_logs():
            return header(dict.fromkeys(columns, "--column"))
    except UserError:
        return []


def chosen(learned: Sequence[str], usual: Sequence[str], header: Header, where: object) -> tuple[str, ...]:
    """The `learned` columns; or the `usual` ones, in a table that has only those."""
    if len(learned) != len(usual) or tuple(learned) == tuple(usual):
        return tuple(usual)
    names = names_beside(header, usual)
    return tuple(learned if not names or all(find_column(names, name, where) for name in learned) else usual)
