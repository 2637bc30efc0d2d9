"""The arguments that several commands share. Paths are strings, for `Path` would spoil a URI."""

from typing import Annotated, Any

from typer import Argument, Option

from semcomp.errors import UserError

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Address = Annotated[str | None, Option(help="A Ray cluster to use. By default a private local one is started.")]
Source = Annotated[str | None, Option(help="The corpus's path or URI. By default $SEMCOMP_DATA, or a download.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated.")]
Encoding = Annotated[str | None, Option(help="Of a text file or table that is not UTF-8.")]
ModelPath = Annotated[str, Argument(help="starter, starter-embed, hf:OWNER/NAME, or a model's or run's path or URI.")]
RecipeName = Annotated[str, Argument(help="A name from `semcomp list`, or a YAML file.")]
Preset = Annotated[str | None, Option(help="One of the recipe's sets of settings; paper has the paper's sizes.")]
Vectors = Annotated[str | None, Option(help="A GloVe or word2vec text file, glove to download, or none.")]
Gpus = Annotated[int, Option(min=0, max=1, help="1 trains on GPUs.")]
Resume = Annotated[bool, Option("--resume", help="Carry on with what --out holds.")]
NoTest = Annotated[bool, Option("--no-test", help="Score dev only, while choosing settings.")]
Actors = Annotated[int | None, Option(min=1, help="By default one for each CPU, or each share of a GPU.")]
GpuShare = Annotated[float, Option(min=0, max=1, help="1 or a share of one encodes on GPUs.")]


def with_encoding(settings: list[str] | None, encoding: str | None) -> list[str]:
    return [*(settings or []), *([f"corpus.encoding={encoding}"] if encoding else [])]


def parts_set(defaults: dict[str, Any], settings: list[str]) -> dict[str, Any]:
    """`--set` for a command that takes only some of a recipe's parts."""
    from semcomp_jobs.recipes import merged, parse_setting

    for setting in settings:
        change = parse_setting(setting)
        if not change.keys() <= defaults.keys():
            raise UserError(f"--set {setting} has no effect here; start its key with {'. or '.join(defaults)}.")
        defaults = merged(defaults, change)
    return defaults
