"""Components that no package declares: classes of a script or a notebook, and those named as `module:Class`.

A name alone never imports anything, for it may come from a stranger's model folder. Its module must have been imported
already, or be listed in `$SEMCOMP_IMPORT`.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from semcomp.config import Component
from semcomp.errors import UserError

VARIABLE = "SEMCOMP_IMPORT"

CLASSES: dict[str, type] = {}
"""Those that this process has used, by name. They travel with work that is sent to a cluster."""


def is_class_name(name: object) -> bool:
    module, colon, _ = name.partition(":") if isinstance(name, str) else ("", "", "")
    return bool(colon) and all(word.isidentifier() for word in module.split("."))


def name_of(kind: type) -> str:
    """The name that recipes and model folders hold for the class. In this process, it means this very class."""
    CLASSES[name := f"{kind.__module__}:{kind.__qualname__}"] = kind
    return name


def import_from(module: str, folders: Sequence[Path] = ()) -> ModuleType:
    """Import a module that a user has named. It may lie in the current folder, or in one of `folders`."""
    added = [folder for folder in map(str, [*folders, Path.cwd()]) if folder not in sys.path]
    sys.path += added
    try:
        return import_module(module)
    except ImportError as error:
        remedy = "put it in the current folder or on PYTHONPATH, and install what it needs"
        raise UserError(f"The module {module} cannot be imported ({error}); {remedy}.") from None
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def _member(module: ModuleType | None, qualified_name: str) -> Any:
    """By dictionaries alone, for a lazy module imports when it is asked for an attribute."""
    found: Any = module
    for name in qualified_name.split("."):
        found = vars(found).get(name) if isinstance(found, ModuleType | type) else None
    return found


def find_class(name: str) -> type:
    """A class that was in a script is looked for in each listed module too."""
    if name in CLASSES:
        return CLASSES[name]
    module, _, qualified_name = name.partition(":")
    listed = os.environ.get(VARIABLE, "").replace(",", " ").split()
    homes = [*(import_from(one) for one in listed if module in (one, "__main__")), sys.modules.get(module)]
    for kind in (_member(home, qualified_name) for home in homes):
        if isinstance(kind, type) and issubclass(kind, Component):
            return CLASSES.setdefault(name, kind)
    if module == "__main__":
        remedy = f"define it again here, or put it in a module and set {VARIABLE} to that module's name"
        raise UserError(f"The class {qualified_name!r} was defined in a script or a notebook; {remedy}.")
    if module in sys.modules:
        raise UserError(f"The module {module} has no component {qualified_name!r}; name a subclass of Encoder or Task.")
    raise UserError(
        f"{name!r} is a class of someone's own, and a model folder imports no code by itself; if you trust that code, "
        f"import {module} first, or set {VARIABLE}={module}."
    )
