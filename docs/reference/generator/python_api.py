"""The signatures and docstrings of the public names. Signatures are read from the source, which keeps types' names."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from textwrap import dedent
from typing import Any

import semcomp
import semcomp_platform
from generator.markdown import contents, docstring, verbatim
from semcomp.model import Model
from semcomp.search import Hit, Index

_WIDTH = 100
_OF_MODEL = ["encode", "similarity", "predict", "phrases", "states", "generate", "interpolate", "save", "to"]
_OF_MODEL += ["size", "labels", "abilities", "precision", "parameter_count", "private", "matcher", "network"]
"""Its other members serve the platform and the server, and may change."""


def _definition(function: Callable) -> ast.FunctionDef:
    return ast.parse(dedent(inspect.getsource(function))).body[0]


def _parameters(arguments: ast.arguments) -> Iterator[str]:
    def written(argument: ast.arg, default: ast.expr | None = None) -> str:
        return ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")

    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    yield from (written(*pair) for pair in zip(arguments.args, defaults, strict=True) if pair[0].arg != "self")
    if arguments.vararg or arguments.kwonlyargs:
        yield "*" + (written(arguments.vararg) if arguments.vararg else "")
    yield from map(written, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        yield f"**{written(arguments.kwarg)}"


def _signature(name: str, function: Callable) -> str:
    definition = _definition(function)
    parameters = list(_parameters(definition.args))
    result = "" if definition.name == "__init__" else f" -> {ast.unparse(definition.returns)}"
    if len(line := f"{name}({', '.join(parameters)}){result}") <= _WIDTH:
        return verbatim(line)
    return verbatim("\n".join([f"{name}(", *(f"    {one}," for one in parameters), f"){result}"]))


def _member(owner: type, name: str) -> Iterator[str]:
    member = inspect.getattr_static(owner, name)
    yield f"### `{owner.__name__}.{name}`"
    if isinstance(member, property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        yield verbatim(f"{name}: {ast.unparse(_definition(getter).returns)}")
    else:
        yield _signature(name, member)
    yield from docstring(member.__doc__)


def _is_documented(owner: type, name: str) -> bool:
    """scikit-learn adds methods to its estimators, which its own manual describes."""
    member = vars(owner)[name]
    is_ours = inspect.isfunction(member) and member.__module__ == owner.__module__
    return not name.startswith("_") and (is_ours or isinstance(member, property | cached_property))


def _class(kind: type) -> Iterator[str]:
    if kind is semcomp_platform.Recipe:
        yield "What `load_recipe` gives, with the [keys of a recipe](settings.md#recipe-keys) as its attributes."
        return
    if kind is Model:
        yield "`semcomp.load` gives one."
    elif inspect.isfunction(init := vars(kind).get("__init__")) and not hasattr(kind, "__dataclass_fields__"):
        yield _signature(kind.__name__, init)
    elif inspect.get_annotations(kind):
        body = ast.parse(inspect.getsource(kind)).body[0].body
        yield verbatim("\n".join(ast.unparse(line) for line in body if isinstance(line, ast.AnnAssign)))
    yield from docstring(kind.__doc__)
    for name in _OF_MODEL if kind is Model else [name for name in vars(kind) if _is_documented(kind, name)]:
        yield from _member(kind, name)


def blocks() -> Iterator[str]:
    public: dict[str, Any] = {f"semcomp.{name}": getattr(semcomp, name) for name in semcomp.__all__ if name[0] != "_"}
    public |= {"Model": Model, "Index": Index, "Hit": Hit}
    public |= {f"semcomp_platform.{name}": getattr(semcomp_platform, name) for name in semcomp_platform.__all__}
    # Anchors ignore case, so the class would share that of the function `run`.
    public["Run"] = public.pop("semcomp_platform.Run")
    yield contents({f"`{name.rpartition('.')[2]}`": name for name in public})
    yield "`Model` is in `semcomp.model`, `Index` and `Hit` in `semcomp.search`, and `Run` in `semcomp_platform`."
    yield "A `Location` is a path or a URI."
    for name, thing in public.items():
        yield f"## `{name}`"
        if inspect.isclass(thing):
            yield from _class(thing)
        else:
            yield _signature(thing.__name__, thing)
            yield from docstring(thing.__doc__)
