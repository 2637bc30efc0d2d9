"""Whether a folder can be written, and whether a cluster's nodes see what the driver sees."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.cache import cache_folder
from semcomp.io.paths import AnyPath, RemotePath, as_path
from semcomp_platform.runtime.cluster import Cluster, in_job

_KEPT_IN = ContextVar[Path | None]("shards_kept_in", default=None)


def _require(cluster: Cluster, sees: Callable[[], bool], path: AnyPath, remedy: str) -> None:
    def complaint() -> str | None:
        try:
            return None if sees() else f"{path} is on a disk that the node {{}} does not share; {remedy}."
        except UserError as error:
            return f"On the node {{}}, {error}"

    # With no worker node yet, there would be nobody to ask.
    cluster.cpus_per_worker(1)
    for node, message in cluster.on_each_node(complaint).items():
        if message:
            raise UserError(message.replace("{}", node, 1))


def require_readable(cluster: Cluster, file: AnyPath, flag: str) -> None:
    """Refuse a small file, and so its folder, unless every node reads the same bytes there."""
    if not cluster.private:
        data, remedy = file.read_bytes(), f"copy it to an object store, and give its URI as {flag}"
        _require(cluster, lambda: file.is_file() and file.read_bytes() == data, file.parent, remedy)


def require_output(folder: AnyPath, flag: str) -> None:
    """Refuse a folder, which need not exist yet, that this process cannot write to."""
    try:
        if isinstance(folder, RemotePath):
            (probe := folder / ".semcomp.draft").write_bytes(b"")
            probe.unlink()
        else:
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest, prefix=".semcomp-", suffix=".draft").close()
    except OSError as error:
        raise UserError(
            f"{folder} cannot be written ({error.strerror or error}); give {flag} another folder."
        ) from None


def require_writable(cluster: Cluster, folder: AnyPath, flag: str) -> None:
    """Refuse a folder, which need not exist yet, unless every node would find there what this process writes."""
    if cluster.private:
        return
    remedy = f"give {flag} a URI such as s3://bucket/folder, or a path on a file system that all nodes mount"
    if isinstance(folder, RemotePath):
        _require(cluster, lambda: folder.info() is not None, folder, remedy)
        return
    if in_job() and folder.is_relative_to(Path.cwd()):
        raise UserError(f"{folder} is in the job's own folder, which goes when the job ends; {remedy}.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    with tempfile.NamedTemporaryFile(dir=nearest, prefix=".semcomp-", suffix=".draft") as probe:
        _require(cluster, Path(probe.name).exists, folder, remedy)


@contextmanager
def shards_kept_in(folder: Path) -> Iterator[None]:
    """Within the block, shards go there in place of the cache's own folder for them."""
    token = _KEPT_IN.set(folder)
    try:
        yield
    finally:
        _KEPT_IN.reset(token)


def shards_home(cluster: Cluster, out: AnyPath | None = None) -> AnyPath:
    """Where shards are kept for reuse: `$SEMCOMP_SHARDS`; else the cache, or on a cluster the command's `out`."""
    chosen = os.environ.get("SEMCOMP_SHARDS")
    if not chosen and out and not cluster.private:
        return out / "shards"
    # A cluster's nodes may share the cache, but not this machine's temporary files.
    home = as_path(chosen) if chosen else (cluster.private and _KEPT_IN.get()) or cache_folder() / "shards"
    require_writable(cluster, home, "$SEMCOMP_SHARDS")
    return home
