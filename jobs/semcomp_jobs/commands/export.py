"""`semcomp export`. It does not start Ray."""

from typing import Annotated, Literal

from typer import Option

from semcomp import load
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Json, ModelPath
from semcomp_jobs.console import show, working


def export(
    model: ModelPath,
    out: Annotated[str, Option(help="A new folder.")],
    kind: Annotated[
        Literal["onnx", "model2vec"], Option("--format", help="model2vec is for a model that is a mean of word pieces.")
    ] = "onnx",
    encoder_only: Annotated[bool, Option("--encoder-only", help="Leave any classifier out.")] = False,
    as_json: Json = False,
) -> None:
    """Write a model and its classifier for use without semcomp, and check that they give the same results."""
    with working(as_json):
        from semcomp.integrations import model2vec
        from semcomp.integrations.onnx import export as onnx

        manifest = (onnx.export if kind == "onnx" else model2vec.export)(load(model), out, encoder_only)
    lines = [f"The export is in {plain(out)}. Its results were within {manifest['difference']:.1g} of the model's."]
    lines.append(manifest["ids"] if kind == "onnx" else "Open it with model2vec's StaticModel.from_pretrained.")
    if head := manifest.get("head"):
        lines.append(f"{onnx.HEAD} takes the vectors, and gives the {head['output']}.")
    show(as_json, manifest | {"out": out}, lines)
