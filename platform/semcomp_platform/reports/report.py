"""The whole of `semcomp report`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from semcomp import __version__
from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp_platform.reports import markdown, tables
from semcomp_platform.reports.conclusion import conclusion
from semcomp_platform.reports.figures import figures_of, with_published
from semcomp_platform.reports.gather import Group, gather
from semcomp_platform.reports.published import is_as_published
from semcomp_platform.reports.subjects import differing_settings, labels, with_set_names

_STARTS = {".md": markdown.START, ".csv": "model,suite,evaluation,"}
"""How a report's own files begin."""
_USER_SUITES = ("task", "own")
_SENTIMENT = {"very negative": 14, "negative": 24, "neutral": None, "positive": 200, "very positive": 210}

log = logging.getLogger(__name__)


def report(folders: Sequence[Location], out: Location) -> dict[str, Any]:
    """Gives the files that it wrote, and every figure."""
    target = as_path(out)
    if (kind := Path(target.name).suffix.lower()) not in (".html", ".htm", *_STARTS) or target.is_dir():
        raise UserError(f"--out {out} is not named as a report; end it in .html, .md or .csv.")
    groups = gather(folders)
    if not any(run.results for group in groups for run in group.runs):
        raise UserError("None of these models has a result; run semcomp evaluate on them first.")
    figures = with_published(figures_of(groups))
    cited = set(figures.drop_nulls("published")["model"])
    faithful = [group.name for group in groups if group.name in cited and is_as_published(group.runs[0])]
    figures = figures.with_columns(pl.when(pl.col("model").is_in(faithful)).then(pl.col("published", "source")))
    groups, shown = with_set_names(groups, figures)
    contents = _contents(groups, shown)
    texts = {".md": markdown.document(**contents), ".csv": tables.csv(figures)}
    files = {target: texts[kind] if kind in texts else _page(groups, contents)}
    if kind not in texts:
        beside = {suffix: target.with_name(Path(target.name).stem + suffix) for suffix in texts}
        files |= {file: texts[suffix] for suffix, file in beside.items() if _may_replace(file, suffix)}
    for file, text in files.items():
        with atomic_write(file) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    return {"files": list(map(str, files)), "figures": figures.to_dicts()}


def _may_replace(file: AnyPath, suffix: str) -> bool:
    if not file.exists() or (file.is_file() and file.read_bytes().startswith(_STARTS[suffix].encode())):
        return True
    log.warning(f"{file} is not a report, and is left as it is; for that format, give --out another name.")
    return False


def _colour(label: str, labels: list[str]) -> str:
    if not set(labels) <= _SENTIMENT.keys():
        return f"hsl({360 * labels.index(label) // len(labels) if label in labels else 0} 55% 82%)"
    hue = _SENTIMENT[label]
    return "hsl(0 0% 90%)" if hue is None else f"hsl({hue} 75% {64 if label.startswith('very') else 82}%)"


def _details(groups: list[Group], key: str, suites: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """By evaluation and then by model, from each model's first run. The users' own tasks come first."""
    found: dict[str, dict[str, Any]] = {}
    for group, label in zip(groups, labels(groups).values(), strict=True):
        for name, result in sorted(group.runs[0].results.items(), key=lambda one: one[1].suite not in _USER_SUITES):
            if result.details.get(key) and result.suite in (suites or [result.suite]):
                found.setdefault(name, {})[label] = result.details[key]
    return found


def _contents(groups: list[Group], figures: pl.DataFrame) -> dict[str, Any]:
    """What the page and the Markdown both have."""
    called = labels(groups)
    settings = {key: {called[name]: row[name] for name in row} for key, row in differing_settings(groups).items()}
    contents = {"figures": figures, "conclusion": list(conclusion(groups, figures)), "settings": settings}
    return contents | {"errors": _details(groups, "errors", _USER_SUITES), "queries": _details(groups, "worst_queries")}


def _page(groups: list[Group], contents: dict[str, Any]) -> str:
    from semcomp_platform.reports.charts import charts
    from semcomp_platform.reports.trees import disagreements

    results = [result for group in groups for result in group.runs[0].results.values()]
    baselines = {
        (one.name, one.headline[0]): one.details["baselines"] for one in results if one.details.get("baselines")
    }
    called, confusions = labels(groups), _details(groups, "confusion")
    groups = [replace(group, name=called[group.name]) for group in groups]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.render(
        version=__version__,
        tables=tables,
        colour=_colour,
        groups=groups,
        called=called,
        target=markdown.target,
        baselines=baselines,
        confusions=confusions,
        charts=charts(groups, contents["figures"].with_columns(model="label")),
        disagreements=list(disagreements(groups)),
        **contents,
    )
