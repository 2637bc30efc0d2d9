"""The results of runs, evaluations, searches and predictions."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from textwrap import shorten
from typing import Any

from semcomp.inference.decisions import unread
from semcomp.io.terminal import plain
from semcomp_jobs.display.explanations import clipped, fits, summarised
from semcomp_jobs.display.matches import matched


def scores(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:{'.4f' if isinstance(value, float) else ','}}" for name, value in metrics.items())


def figures(result: Any, summary: Mapping[str, Any]) -> Iterator[str]:
    """An evaluation's result: a heading with its caveats, and a line for each figure."""
    met = "an unknown number" if result.trained_on is None else f"{result.trained_on:,}"
    notes = [f"the model was trained on {met} of its {result.sentences:,} texts"]
    notes += [f"a subset, {summary['subset']}"] if "subset" in summary else []
    notes += [f"{count:,} rows dropped ({reason})" for reason, count in summary.get("dropped", {}).items()]
    notes += [f"{name} gets {value:.4f}" for name, value in summary.get("baselines", {}).items()]
    yield plain(f"{result.name}: {'; '.join(notes)}")
    for name in result.figures:
        low, high = summary["intervals"][name]
        line = f"  {name:<24}{summary[name]:>7.4f}  ({low:.4f} to {high:.4f})  count {result.count(name):,}"
        if rival := summary.get("against", {}).get(name):
            line += f"  against {rival['value']:.4f}: {rival['difference']:+.4f}, p = {rival['p_value']:.3f}"
        yield line
    yield from (plain(f"  {line}") for line in result.caveats)


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "(no labels)"
    return format(value, ".4g") if isinstance(value, float) else str(value)


def errors(found: Mapping[str, Any], most: int | None = 3) -> Iterator[str]:
    """An error analysis: the `most` worst of each kind, or all that it holds."""

    def share(value: float | None) -> str:
        return "none" if value is None else f"{value:.0%}"

    sections = {
        "Labels, the lowest F1 first": [
            f"{one['label']}: precision {share(one['precision'])}, recall {share(one['recall'])}, rows {one['count']:,}"
            for one in found.get("labels", ())
        ],
        "The commonest confusions": [
            f"{one['label']} taken for {one['taken_for']}: {one['count']:,}" for one in found.get("confusions", ())
        ],
        "The worst rows": [
            f"{_brief(one['label'])} taken for {_brief(one['predicted'])}: {shorten(one['text'], 80, placeholder='…')}"
            for one in found.get("worst", ())
        ],
        "By threshold": [
            f"{one['threshold']}: answers {one['coverage']:.1%} of the rows, and {one['accuracy']:.1%} of those rightly"
            for one in (found.get("thresholds", ()) if most is None else ())
        ],
    }
    for heading, lines in sections.items():
        if lines:
            yield f"{heading}:"
            yield from (plain(f"  {line}") for line in lines[:most])


def outcome(metrics: Mapping[str, Any]) -> list[str]:
    """How a run or a sweep ended."""
    lines = [*errors(metrics.get("errors", {}))]
    if (suspects := metrics.get("suspects", {})).get("count"):
        lines.append(f"Labels that are probably wrong: {suspects['count']:,}, in the run's {suspects['file']}")
    if (chosen := metrics.get("to_label", {})).get("count"):
        lines.append(f"Rows to label next: {chosen['count']:,}, in the run's {chosen['file']}")
        lines.append("  Fill it in, save it in your table's folder, and run again with that folder as --source.")
    for split in (split for split in ("dev", "test") if split in metrics):
        lines.append(f"{split}: {scores(metrics[split])}")
        for name, by_split in metrics.get("baselines", {}).items():
            lines.append(f"  {name}: {scores(dict(islice(by_split[split].items(), 2)))}")
    lines += [f"These are from a subset of the corpus: {metrics.get('subset')}."] * ("subset" in metrics)
    lines += map(plain, metrics.get("warnings", ()))
    return [*lines, f"The model is in {plain(metrics['model'])}"] if metrics["model"] else lines


def _label(result: Mapping[str, Any]) -> tuple[str, float]:
    """With its probability; from a model that abstains, the highest."""
    if result["label"] is None:
        return "(abstained)", max(result["probabilities"].values())
    return result["label"], result["probabilities"][result["label"]]


def _verdict(result: Mapping[str, Any]) -> str | None:
    """None for a plug-in's result of some other shape."""
    if {"labels", "probabilities"} <= result.keys():
        return ", ".join(f"{label} {result['probabilities'][label]:.0%}" for label in result["labels"]) or "(no labels)"
    if isinstance(result.get("score"), int | float):
        return format(result["score"], ".2f" if "probabilities" in result else ".6g")
    if {"label", "probabilities"} <= result.keys():
        return "{} {:4.0%}".format(*_label(result))
    return None


def brief(result: Mapping[str, Any]) -> list[str]:
    """Its explanation if it has one; or all of it if that fits a screen, or is a parser's tree; or else its verdict."""
    lines = list(prediction(result))
    if unread(result) or ("explanation" not in result and (fits(lines) or "tags" in result or "error" in result)):
        return lines
    return lines if "tags" in result or (verdict := _verdict(result)) is None else list(summarised(result, verdict))


def prediction(result: Mapping[str, Any]) -> Iterator[str]:
    """The sentence's label and, from a tree model, the tree with a label at every phrase."""
    if "error" in result:
        yield f"Row {result['row']:,} has no label: {result['error']}"
        return
    if "differences" in result and "second_text" in result:
        yield from matched(result)
        return
    if reason := unread(result):
        yield clipped(f"(abstained)  {' '.join(result['text'].split())}")
        yield plain(f"No label, for {reason}.")
        return
    if "tags" in result:
        yield plain(result["tree"])
        return
    if (verdict := _verdict(result)) is None:
        yield plain(json.dumps(result, ensure_ascii=False))
        return
    if "second_text" in result:
        yield plain(f"{verdict}  {result['text']}")
        yield " " * len(verdict) + plain(f"  {result['second_text']}")
        return
    text = " ".join(result["tokens"]) if "tokens" in result else result["text"]
    if not {"label", "probabilities"} <= result.keys():
        yield plain(f"{verdict}  {text}")
        return
    phrases = result.get("phrases") or [{**result, "text": text, "start": 0, "stop": 1}]
    if result["label"] is None:
        phrases = [*phrases[:-1], phrases[-1] | {"label": None}]
    width = max(len(_label(phrase)[0]) for phrase in phrases)
    pending = [(len(phrases) - 1, "", "")]
    while pending:
        node, branch, trunk = pending.pop()
        phrase = phrases[node]
        label, chance = _label(phrase)
        yield plain(f"{label:<{width}} {chance:4.0%}  {branch}{phrase['text']}")
        if phrase["stop"] - phrase["start"] > 1:
            right = phrases[node - 1]
            left = node - 2 * (right["stop"] - right["start"])
            pending += [(node - 1, trunk + "└─ ", trunk + "   "), (left, trunk + "├─ ", trunk + "│  ")]
    if "entities" in result:
        first, second = (one["text"] for one in result["entities"])
        yield plain(f"e1: {first} | e2: {second} | constituent: {result['constituent']['text']}")
    for source in dict.fromkeys(one["source"] for one in result.get("known", ())):
        graded = (f"{one['text']} ({one['grade'] - 2:+})" for one in result["known"] if one["source"] == source)
        yield plain(f"Known whole, {source}: {' | '.join(graded)}")
