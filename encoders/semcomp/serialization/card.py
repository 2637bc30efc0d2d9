"""The model card."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from semcomp.serialization.config import ModelConfig

Description = Mapping[str, str]
"""Markdown paragraphs for the card, by the heading that each goes under. `SUMMARY` is the part before any heading."""

SUMMARY, DATA = "", "Data"

_EXAMPLE = '```python\nimport semcomp\n\nmodel = semcomp.load("path/to/this/folder")\n```'


def literal(text: object) -> str:
    """Users' text as a Markdown code span, so that it can start no markup."""
    flat = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    return f"{fence} {flat} {fence}" if len(fence) > 1 else f"`{flat}`"


def _data(data: Mapping[str, Any]) -> Iterator[str]:
    rows = ", ".join(f"{count:,} {split}" for split, count in data["rows"].items())
    yield data["credit"]
    yield f"Rows: {rows}. Fingerprint: `{data['fingerprint']}`."
    if data.get("subset"):
        yield f"That is a subset of the corpus: {data['subset']}."


def _scores(metrics: Mapping[str, Mapping[str, float]]) -> str:
    rows = [
        f"| {split} | {name} | {value:{'.4f' if isinstance(value, float) else ','}} |"
        for split, scores in metrics.items()
        for name, value in scores.items()
    ]
    return "\n".join(["| Split | Metric | Value |", "|---|---|---|", *rows])


def model_card(config: ModelConfig, about: Mapping[str, Any], descriptions: Sequence[Description]) -> str:
    """What every model has to say, with the `descriptions` that its components give of themselves."""
    sections: dict[str, list[str]] = {SUMMARY: [], DATA: [], "Scores": []}
    if about.get("description"):
        sections[SUMMARY].append(literal(about["description"]))
    if about.get("data"):
        sections[DATA] += _data(about["data"])
    if about.get("metrics"):
        sections["Scores"].append(_scores(about["metrics"]))
    sections["Scores"] += about.get("warnings", ())
    for description in descriptions:
        for heading, paragraph in description.items():
            if paragraph:
                sections.setdefault(heading, []).append(paragraph)
    if config.labels:
        sections[SUMMARY].append(f"Labels: {', '.join(map(literal, config.labels))}.")
    if training := about.get("choices") or about.get("training"):
        sections.setdefault("Training", []).append(f"```json\n{json.dumps(training, indent=2)}\n```")

    blocks = [f"# A semcomp {config.encoder['name']} model", *sections.pop(SUMMARY), _EXAMPLE]
    for heading, paragraphs in sections.items():
        if paragraphs:
            blocks += [f"## {heading}", *paragraphs]
    return "\n\n".join(blocks) + "\n"
