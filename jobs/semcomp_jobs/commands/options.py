"""The arguments that several commands share. Paths are strings, for `Path` would spoil a URI."""

from typing import Annotated

from typer import Argument, Option

from semcomp_jobs.completion import shipped_models
from semcomp_platform.recipes.names import recipe_names

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Address = Annotated[str | None, Option(help="A Ray cluster to use. By default a private one, if the work needs any.")]
Source = Annotated[str | None, Option(help="A path, URI, glob or hf:NAME. By default $SEMCOMP_DATA, or a download.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated.")]
Encoding = Annotated[str | None, Option(help="The encoding of a text file or table that is not UTF-8.")]
ModelPath = Annotated[
    str,
    Argument(
        help="starter, starter-embed-2, hf:OWNER/NAME, or a model's or run's path or URI.",
        autocompletion=shipped_models,
    ),
]
RecipeName = Annotated[str, Argument(help="A name from `semcomp list`, or a YAML file.", autocompletion=recipe_names)]
Preset = Annotated[str | None, Option(help="One of the recipe's sets of settings; paper has the paper's sizes.")]
Vectors = Annotated[str | None, Option(help="A GloVe or word2vec text file, glove to download, or none.")]
Gpus = Annotated[int, Option(min=0, max=1, help="1 trains on GPUs.")]
Resume = Annotated[bool, Option("--resume", help="Carry on with what --out holds.")]
NoTest = Annotated[bool, Option("--no-test", help="Score dev only, while choosing settings.")]
Ray = Annotated[bool, Option("--ray", help="Use Ray even for work that is small enough for this process.")]
Actors = Annotated[int | None, Option(min=1, help="Worker processes. By default one a CPU, or a share of a GPU.")]
GpuShare = Annotated[float, Option(min=0, max=1, help="1 or a share of one encodes on GPUs.")]
