"""Repositories on the Hugging Face Hub. Only a name that starts with `hf:` is looked for there."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeGuard

from semcomp.errors import Unavailable, UserError
from semcomp.io.files import read_json

PREFIX = "hf:"


def on_hub(path: object) -> TypeGuard[str]:
    return isinstance(path, str) and path.startswith(PREFIX) and not Path(path).exists()


def repository(name: str) -> tuple[str, str | None]:
    """The `OWNER/NAME` and the revision of `[hf:]OWNER/NAME[@REVISION]`."""
    repo, _, revision = name.removeprefix(PREFIX).partition("@")
    return repo, revision or None


@contextmanager
def asking_hub(name: str) -> Iterator[None]:
    """Puts the hub's refusals into words."""
    from huggingface_hub import errors
    from huggingface_hub.utils import disable_progress_bars

    repo, revision = repository(name)
    try:
        with disable_progress_bars():
            yield
    except errors.HFValidationError:
        raise UserError(f"{name} is no repository's name; write hf:OWNER/NAME or hf:OWNER/NAME@REVISION.") from None
    except errors.RevisionNotFoundError:
        raise UserError(f"{repo} has no revision {revision or 'main'}; give a branch, tag or commit after @.") from None
    except errors.GatedRepoError:
        remedy = "accept its terms on its page, and set HF_TOKEN to a token of that account"
        raise UserError(f"{repo} is gated; {remedy}.") from None
    except errors.DisabledRepoError:
        raise UserError(f"The hub has disabled {repo}; give another.") from None
    except errors.RepositoryNotFoundError:
        raise UserError(f"The hub shows no repository {repo}; check the name, or set HF_TOKEN to read it.") from None
    except (
        errors.LocalEntryNotFoundError,
        errors.HTTPError,
        errors.OfflineModeIsEnabled,
        json.JSONDecodeError,
    ) as error:
        raise Unavailable(f"{name} is not in the cache, and {_failure(error)}.") from None


def _failure(error: BaseException) -> str:
    """The client tells of a request that failed as of a file that its cache lacks, with the failure as the cause."""
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        return f"the hub answered HTTP {status}; {'check HF_TOKEN' if status in (401, 403) else 'try again later'}"
    if isinstance(error, errors.HTTPError | json.JSONDecodeError) and "Connect" not in type(error).__name__:
        return "the hub's answer broke off; check the network and HF_ENDPOINT, and try again"
    return "the hub did not give it; check the network, HF_ENDPOINT and HF_HUB_OFFLINE"


def snapshot(name: str, only: list[str] | None = None, kind: str = "model", cache: str | None = None) -> Path:
    """The repository's files, or `only` some, in a folder of the hub's cache that is named for the commit."""
    from huggingface_hub import snapshot_download

    repo, revision = repository(name)
    with asking_hub(name):
        return Path(snapshot_download(repo, repo_type=kind, revision=revision, allow_patterns=only, cache_dir=cache))


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def pinned(name: str, cache: str | None = None) -> tuple[str, bool]:
    """`hf:OWNER/NAME@COMMIT`, and whether that is a semcomp model folder. No weights are downloaded to tell.

    Offline, a branch is where the cache last saw it.
    """
    folder = snapshot(name, ["config.json"], cache=cache)
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else None
    ours = isinstance(config, dict) and "semcomp_version" in config
    return f"{PREFIX}{repository(name)[0]}@{folder.name}", ours


def downloaded(name: str) -> Path:
    """The model folder, in the hub's cache."""
    exact, ours = pinned(name)
    if not ours:
        remedy = "a sentence-transformers model works with embed, evaluate and serve"
        raise UserError(f"{name} has no config.json of semcomp's at its top; push a model folder ({remedy}).")
    return snapshot(exact)
