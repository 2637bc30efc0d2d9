"""Sweeps recipes on dev, each with the same number of trials, and keeps every trial's score in sweeps/.

python results/sweeps.py ["RECIPE [PRESET]"...]    by default, the attentive models of SNLI and their two baselines

The recipe's own three seeds are trained too, if runs/results lacks them.
"""

import json
import sys
from statistics import fmean, stdev

from claims import ATTENTIVE
from records import HERE, RUNS, SEEDS, file_of, write

from semcomp_platform import sweep

TRIALS = 6
SWEPT = ["snli/lstm", "snli/lstm max", *(f"snli/{name}" for name in ATTENTIVE)]
KEPT = HERE / "sweeps"


def record(name: str) -> None:
    """One trial goes at a time, so that the same ones are stopped on any machine."""
    from add import commit, measure

    (recipe, _, preset), stem, own = name.partition(" "), file_of(name).stem, []
    for seed in range(SEEDS):
        folder = RUNS / f"{stem}.{seed}"
        measure(recipe, folder, [f"preset={preset}"] * bool(preset) + [f"train.seed={seed}"], [], untrained=False)
        own.append(json.loads((folder / "metrics.json").read_text())["dev"])
    at, out = commit(), RUNS / f"{stem}.sweep"
    found = sweep(recipe, out, preset=preset or None, trials=TRIALS, parallel=1, resume=True, no_test=True).metrics
    facts = {"format_version": 1, "model": name, "commit": at, "metric": found["metric"]}
    facts |= {"recipe": [round(dev[found["metric"]], 5) for dev in own], "winner": found["winner"]["number"]}
    trials = [{"status": one["status"], "dev": round(one["dev"], 5), **one["settings"]} for one in found["trials"]]
    KEPT.mkdir(exist_ok=True)
    write(KEPT / f"{stem}.json", facts, "trials", trials)


def table() -> str:
    rows = ["| Recipe | Its own settings | The best trial | Trials that ran to their end |", "|---|--:|--:|--:|"]
    for file in filter(lambda file: file.exists(), (KEPT / file_of(name).name for name in SWEPT)):
        kept = json.loads(file.read_text())
        own, trials = [100 * dev for dev in kept["recipe"]], kept["trials"]
        best, ended = 100 * trials[kept["winner"]]["dev"], sum(one["status"] == "finished" for one in trials)
        rows.append(
            f"| {kept['model']} | {fmean(own):.1f} ± {stdev(own):.1f} | {best:.1f} | {ended} of {len(trials)} |"
        )
    return "\n".join(rows) + "\n"


def main() -> None:
    from page import write_pages

    for name in sys.argv[1:] or SWEPT:
        record(name)
    write_pages()


if __name__ == "__main__":
    main()
