"""Failures that a user can mend."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

FULL_INSTALL = "install the full package, with `pip install .` in semcomp's repository"
_FOR_AN_INDEX = ("lancedb", "pyarrow", "rapidfuzz", "simplemma")
_NO_MEMORY = re.compile(
    "(?i)(can't|cannot|unable to) allocate|(not enough|out of) memory|bad_alloc|failed to map segment"
)


class UserError(ValueError):
    """A mistake in a file, setting or argument. The message names the place and the remedy."""


class Diverged(UserError):
    """Training met a loss or a weight that is not finite."""


class Unavailable(UserError):
    """A disk or the memory is full, or a store is out of reach. The same work can succeed later."""


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch, Arrow, safetensors and the dynamic linker report it by errors of other types."""
    return isinstance(error, MemoryError) or (not isinstance(error, UserError) and bool(_NO_MEMORY.search(str(error))))


@contextmanager
def needing_memory(what: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise Unavailable(f"Ran out of memory while loading {what}; free some, or use a machine with more.") from None


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is none of `known`."""
    names = sorted(known)
    close = get_close_matches(name, names, n=1, cutoff=0.7)
    remedy = f"did you mean {close[0]!r}?" if close else f"choose one of {', '.join(names)}."
    return UserError(f"There is no {what} {name!r}; {remedy}")


def require_extra(extra: str, *modules: str, what: object = "This") -> None:
    for module in modules:
        if not find_spec(module):
            raise UserError(
                f"{what} needs {module}, which is not installed; install semcomp with its extra, [{extra}]."
            )


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch(what: object) -> None:
    if not has_torch():
        raise UserError(f"{what} needs PyTorch, which is not installed; {FULL_INSTALL}.")


def _is_light() -> bool:
    from importlib.metadata import distributions

    return any(found.version.endswith("+light") for found in distributions(name="semcomp"))


@contextmanager
def naming_the_install() -> Iterator[None]:
    """In the light install, a module that cannot be found is the user's to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not _is_light():
            raise
        module = (error.name or "").partition(".")[0] or "a package"
        other = ", or to search an index the light one's extra, [index]" if module in _FOR_AN_INDEX else ""
        raise UserError(f"This needs {module}, which the light install lacks; {FULL_INSTALL}{other}.") from None


def check_version(found: object, supported: int, where: object) -> None:
    """Refuse a stored format that this release cannot read."""
    if not isinstance(found, int):
        raise UserError(f"{where} has no whole-number format version; point to a file that semcomp wrote.")
    if not 1 <= found <= supported:
        raise UserError(f"{where} has format version {found} and this semcomp reads up to {supported}; upgrade it.")
