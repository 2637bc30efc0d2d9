"""The model card."""

import json
import re

from semcomp.model import Model


def _literal(text: object) -> str:
    """Users' text as a Markdown code span, so that it can start no markup."""
    flat = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    return f"{fence} {flat} {fence}" if len(fence) > 1 else f"`{flat}`"


def model_card(model: Model) -> str:
    blueprint, about = model.blueprint, model.about
    encoder, weights = model.backbone.encoder, sum(weight.numel() for weight in model.state_dict().values())
    parser = f"the {blueprint.parser['name']} parser" if blueprint.parser and encoder.needs_trees else "no parser"
    output = f"vectors of {model.size} numbers" if encoder.gives_vectors else "no vectors"
    lines = [
        f"# A semcomp {blueprint.encoder['name']} model",
        "",
        *([_literal(about["description"]), ""] if about.get("description") else []),
        f"It makes {output}, reads a text's first {model.tokenizer.max_tokens} tokens, and "
        f"uses {parser}. It has {weights:,} weights, words included.",
        "",
        "```python",
        "import semcomp",
        "",
        'model = semcomp.load("path/to/this/folder")',
        "```",
    ]
    if longest := blueprint.words.get("longest"):
        lines += [
            "",
            f"It composes each word by `{blueprint.words['name']}`, from at most {longest} of its characters.",
        ]
    if blueprint.labels:
        lines += ["", f"Labels: {', '.join(map(_literal, blueprint.labels))}."]
    if data := about.get("data"):
        rows = ", ".join(f"{count:,} {split}" for split, count in data["rows"].items())
        vectors = _literal(about["vectors"]) if about.get("vectors") else "random numbers"
        lines += ["", "## Data", "", data["credit"], "", f"Rows: {rows}. Fingerprint: `{data['fingerprint']}`."]
        lines += [f"That is a subset of the corpus: {data.get('subset')}."] * bool(data.get("subset"))
        if teacher := about.get("teacher"):
            lines += ["", f"It learned the vectors of {_literal(teacher)}, whose terms may bind it too."]
        else:
            lines += [f"The word vectors started from {vectors}."] * bool(model.backbone.words.size)
    lines += [
        f"{one['words']:,} more words were mapped from {_literal(one['vectors'])}." for one in about.get("expanded", ())
    ]
    lines += [
        line
        for credit in about.get("known", {}).values()
        for line in ("", f"It knows phrases from {_literal(credit)}.")
    ]
    if morphology := about.get("morphology"):
        lines += ["", f"Its segmenter learned from {', '.join(map(_literal, morphology['files']))}."]
    if metrics := about.get("metrics"):
        lines += ["", "## Scores", "", "| Split | Metric | Value |", "|---|---|---|"]
        lines += [
            f"| {split} | {name} | {value:{'.4f' if isinstance(value, float) else ','}} |"
            for split, scores in metrics.items()
            for name, value in scores.items()
        ]
    lines += [line for warning in about.get("warnings", ()) for line in ("", warning)]
    if notice := model.task.notice():
        lines += ["", "## Notice", "", *(f"    {line}" for line in notice.splitlines())]
    if training := about.get("training"):
        lines += ["", "## Training", "", "```json", json.dumps(training, indent=2), "```"]
    return "\n".join(lines) + "\n"
