"""Judges the claims of claims.py by the files beside this one.

python results/findings.py KEY...    trains and scores both sides of each claim with three seeds, and prints its row

Run it from the project's root. The claims about tweets need SemEval's files, in the folder that $SEMEVAL names.
"""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
from claims import CLAIMS, Claim, Measure
from records import HERE, SEEDS, file_of

from semcomp.registry import TASKS
from semcomp_platform import load_recipe
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.reports.tables import shown

Z = 1.96
TAGGED = "relations/mv-rnn-features"
"""It needs a parser that tags, and takes the PCFG."""
HEADER = "| Claim | Published | Here | Difference (95% interval) | Verdict | Key |\n|---|--:|--:|--:|---|---|\n"


class Side(NamedTuple):
    """`error` is the mean's standard error. `draws` are missing from a result whose resamples were not kept."""

    mean: float
    error: float
    draws: np.ndarray | None
    one_seed: bool


def _counts(name: str) -> bool:
    """Whether the model learns by counting, so that its seed changes nothing."""
    return "gradient" not in TASKS.find(load_recipe(name.split()[0]).task["name"]).abilities()


def side(name: str | None, measure: Measure) -> Side | None:
    if name is None:
        return Side(0, 0, np.zeros(1), False)
    if not (file := file_of(name)).exists():
        return None
    record = json.loads(file.read_text())
    figures = {tuple(row[1:3]): dict(zip(record["columns"], row, strict=True)) for row in record["figures"]}
    if not figures.keys() >= set(measure):
        return None
    own, keys = [figures[key] for key in measure], [" ".join(key) for key in measure]
    kept = json.loads(path.read_text()) if (path := HERE / "draws" / file.name).exists() else {}
    draws = None
    if kept.keys() >= set(keys):
        draws = np.mean([np.array(kept[key].split(), float) for key in keys], axis=0) / 10_000
    error = float(np.linalg.norm([(one["high"] - one["low"]) / (2 * Z) for one in own])) / len(own)
    one_seed = min(one["seeds"] for one in own) < SEEDS and not _counts(name)
    return Side(float(np.mean([one["mean"] for one in own])), error, draws, one_seed)


def row(claim: Claim) -> str:
    above, below = side(claim.above, claim.measure), side(claim.below, claim.below_measure or claim.measure)
    cells = ["", "", "Not run"]
    if above and below:
        metric, difference = claim.measure[0][1], above.mean - below.mean
        paired = above.draws is not None and below.draws is not None
        error = float(np.std(above.draws - below.draws) if paired else np.hypot(above.error, below.error))
        low, high = difference - Z * error, difference + Z * error
        marks = "¹" * (above.one_seed or below.one_seed) + "ᵘ" * (not paired)
        cells = [
            ", ".join(shown(one.mean, metric) for one in ([above, below] if claim.below else [above])),
            f"{shown(difference, metric, '+')} ({shown(low, metric, '+')} to {shown(high, metric, '+')}){marks}",
            "**Holds**" if low > 0 else "**Does not hold**" if high < 0 else "Cannot tell",
        ]
    return f"| {' | '.join([claim.text, claim.published, *cells, f'`{claim.key}`'])} |\n"


def tables() -> dict[str, str]:
    return {heading: HEADER + "".join(map(row, claims)) for heading, claims in CLAIMS.items()}


def arguments(name: str, measure: Measure) -> list[str]:
    """Those of add.py that give this result."""
    recipe, *variant = name.split()
    found = [recipe, f"--seeds={1 if _counts(name) else SEEDS}"]
    found += ["--untrained" if word == "untrained" else f"--preset={word}" for word in variant]
    if recipe.startswith("tweets/"):
        found.append(f"--source={os.environ.get('SEMEVAL', 'semeval')}")
    if recipe == TAGGED:
        found.append("--set=parser=runs/results/treebank.pcfg.0")
    return found + [f"--on={evaluation}" for evaluation, _ in measure if evaluation in EVALUATIONS.built_in]


def main() -> None:
    by_key = {claim.key: claim for claims in CLAIMS.values() for claim in claims}
    if not sys.argv[1:] or not by_key.keys() >= set(sys.argv[1:]):
        sys.exit(f"{__doc__}\nThe keys are {', '.join(by_key)}.")
    for claim in map(by_key.__getitem__, sys.argv[1:]):
        for name in filter(None, dict.fromkeys([claim.above, claim.below])):
            if name == TAGGED:
                subprocess.run([sys.executable, HERE / "add.py", "treebank/pcfg"], check=True)
            subprocess.run([sys.executable, HERE / "add.py", *arguments(name, claim.measure)], check=True)
        print(HEADER + row(claim))


if __name__ == "__main__":
    main()
