"""Every command, argument and option, from typer."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import typer
from pydantic import TypeAdapter

from generator.markdown import anchor, docstring, prose, table, type_of, value, verbatim
from semcomp_jobs.cli import app


def _commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _is_option(parameter: Any) -> bool:
    return parameter.param_type_name == "option"


def _argument_name(argument: Any) -> str:
    name = (argument.metavar or argument.name.upper()).replace("[", "").replace("]", "")
    return name if argument.nargs == 1 else f"{name.removesuffix('...')}..."


def _usage(name: str, command: Any) -> str:
    words = [name]
    for option in filter(_is_option, command.params):
        if option.required:
            words.append(f"{option.opts[0]} {option.name.upper()}")
    words.append("[OPTIONS]")
    for argument in (one for one in command.params if not _is_option(one)):
        words.append(_argument_name(argument) if argument.required else f"[{_argument_name(argument)}]")
    return " ".join([*words, "COMMAND"] if hasattr(command, "commands") else words)


def _type(parameter: Any, annotation: Any) -> str:
    if _is_option(parameter) and parameter.is_flag:
        return "flag"
    if get_origin(annotation) in (Union, UnionType):
        (annotation,) = set(get_args(annotation)) - {NoneType}
    schema = TypeAdapter(annotation).json_schema()
    bounds = {"minimum": parameter.min, "maximum": parameter.max}
    schema = schema.get("items", schema) | {key: bound for key, bound in bounds.items() if bound is not None}
    return type_of(schema) + (", repeatable" if parameter.multiple else "")


def _row(parameter: Any, annotation: Any) -> list[str]:
    if _is_option(parameter):
        metavar = f" {parameter.metavar}" if parameter.metavar else ""
        name = ", ".join(f"`{flag}{metavar}`" for flag in [*parameter.opts, *parameter.secondary_opts])
    else:
        name = f"`{_argument_name(parameter)}`"
    if parameter.envvar:
        default = f"`${parameter.envvar}`"
    elif parameter.required:
        default = "required"
    else:
        default = "" if parameter.default is None or parameter.default is False else value(parameter.default)
    return [name, _type(parameter, annotation), default, prose(parameter.help)]


def blocks() -> Iterator[str]:
    commands = dict(_commands(typer.main.get_command(app), "semcomp"))
    summaries = {name: prose(command.help.partition("\n")[0]) for name, command in commands.items()}
    yield table(["Command", "What it does"], ([f"[`{name}`]({anchor(name)})", summaries[name]] for name in commands))
    for name, command in commands.items():
        annotations = get_type_hints(command.callback) if command.callback else {}
        yield f"## `{name}`"
        yield from docstring(command.help)
        yield verbatim(_usage(name, command))
        rows = (_row(one, annotations.get(one.name)) for one in sorted(command.params, key=_is_option))
        yield table(["Argument or option", "Type", "Default", "Description"], rows)
