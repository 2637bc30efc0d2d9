"""What is said when an optional dependency is missing."""

from importlib.util import find_spec

from semcomp.errors import UserError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise UserError(f"This needs {module}, which is not installed; install semcomp with its extra, [{extra}].")
