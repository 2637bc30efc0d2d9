"""Connecting to LanceDB, on a disk or on S3, and wording its failures."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl

import pydantic

from semcomp.errors import Unavailable, UserError
from semcomp.io.paths import AnyPath, RemotePath
from semcomp.search.stored.folder import TABLES

# It is read when LanceDB is imported, whose warnings are about settings that no user of ours has chosen.
os.environ.setdefault("LANCEDB_LOG", "error")
_IMPORTING = threading.Lock()


def require_supported(folder: AnyPath) -> None:
    if isinstance(folder, RemotePath) and not folder.root.lower().startswith("s3://"):
        raise UserError(f"An index cannot lie in {folder}; give a folder on a disk, or s3://bucket/folder.")


def storage_options(folder: RemotePath) -> dict[str, str]:
    """The store as pyarrow finds it. Both libraries take credentials from the AWS SDK's usual places."""
    given, env = dict(parse_qsl(folder.options.removeprefix("?"))), os.environ
    options = {"region": folder.call(lambda filesystem, _: filesystem.region) or "us-east-1"}
    if endpoint := given.get("endpoint_override") or env.get("AWS_ENDPOINT_URL_S3") or env.get("AWS_ENDPOINT_URL"):
        endpoint = endpoint if "://" in endpoint else f"{given.get('scheme', 'https')}://{endpoint}"
        options |= {"endpoint": endpoint, "allow_http": str(endpoint.startswith("http://")).lower()}
    return options


@cache
def _lancedb() -> Any:
    """Its client for remote catalogues, which no index uses, would take half the import to build pydantic's validators.

    They are built at their first use instead. pydantic has no public switch for another package's.
    """
    defaults = getattr(getattr(getattr(pydantic, "_internal", None), "_config", None), "config_defaults", {})
    with _IMPORTING:
        usual, defaults["defer_build"] = defaults.get("defer_build", False), True
        try:
            return import_module("lancedb")
        finally:
            defaults["defer_build"] = usual


def connect(folder: AnyPath) -> Any:
    """The index's tables. A connection caches what it has read of their indexes."""
    require_supported(folder)
    lancedb = _lancedb()
    if isinstance(tables := folder / TABLES, RemotePath):
        return lancedb.connect(tables.root + tables.key, storage_options=storage_options(tables))
    return lancedb.connect(tables)


@contextmanager
def worded(folder: AnyPath) -> Iterator[None]:
    """LanceDB has no error types of its own for storage."""
    try:
        yield
    except UserError:
        raise
    except (RuntimeError, OSError, ValueError) as error:
        cause = " ".join(re.sub(r", (location: )?\S+\.rs:\d+:\d+", "", str(error)).split())[:300]
        if re.search("(?i)no space left|quota exceeded", cause):
            raise Unavailable(
                f"The disk is full at {folder}; the index is as it was, so make room and go on."
            ) from None
        remedy = "check the store and the credentials" if isinstance(folder, RemotePath) else "check its permissions"
        raise Unavailable(f"The index in {folder} failed ({cause}); {remedy}, or restore or rebuild it.") from error
