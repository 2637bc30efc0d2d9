"""Distils a student of each family for equally many steps, and plots quality against speed for docs/research/.

python results/students.py [FAMILY...]    trains those that runs/results lacks
python results/students.py --time         times them all beside the teacher, which needs an idle machine, and plots

Every figure is on dev.
"""

import json
import subprocess
import sys

from add import train
from matplotlib.figure import Figure
from records import HERE

from semcomp_platform import evaluate, load_recipe
from semcomp_platform.recipes.schema import TEACHER

POINTS, RUNS = HERE / "plots" / "students.json", HERE.parent / "runs" / "results"
STEPS = 400
FAMILIES = {
    "average": "{name: average}",
    "gated-conv": "gated-conv",
    "cnn": "{name: cnn, size: 128, windows: [2, 3]}",
    "bytenet": "{name: bytenet, size: 256, dilations: [1, 2], pooling: mean}",
    "bilstm": "{name: bilstm, size: 128, pooling: mean}",
    "balanced-tree-lstm": "{name: balanced-tree-lstm, size: 256}",
}


def folder_of(name: str) -> str:
    return TEACHER if name == "teacher" else str(RUNS / f"student.{name}")


def measure(name: str) -> dict[str, float]:
    dev = {}
    if name != "teacher":
        recipe = load_recipe("distill/fast", [f"encoder={FAMILIES[name]}", f"train.max_steps={STEPS}"])
        dev = train(recipe, RUNS / f"student.{name}", False)["dev"]
    stsb = evaluate(folder_of(name), "stsb", split="dev")["spearman"]
    return {key: round(value, 4) for key, value in ({"stsb": stsb} | dev).items() if not key.endswith("count")}


def plot(points: dict[str, dict[str, float]]) -> None:
    panels = Figure((9, 3.8), layout="constrained").subplots(1, 3, sharex=True)
    titles = {"stsb": "STS-B, Spearman", "opposite_accuracy": "Opposites", "swap_accuracy": "Swapped words"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for index, (name, own) in enumerate(points.items()):
            if metric in own:
                axes.plot(own["rate"], 100 * own[metric], "osD^vP*"[index], color=f"C{index}", markersize=9, label=name)
        axes.set(xscale="log", title=title, xlabel="Sentences a second on one core")
        axes.spines[["top", "right"]].set_visible(False)
    figure = panels[0].figure
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(points), frameon=False)
    figure.savefig(HERE.parent / "docs/research/students.png", dpi=110, metadata={"Software": None})


def main() -> None:
    if sys.argv[1:] == ["--time"]:
        points, benchmark = json.loads(POINTS.read_text()), HERE.parent / "benchmarks" / "students.py"
        speeds = json.loads(subprocess.check_output([sys.executable, benchmark, *map(folder_of, FAMILIES)]))
        plot(points := {name: points[name] | speeds[folder_of(name)] for name in [*FAMILIES, "teacher"]})
    else:
        found = {name: measure(name) for name in sys.argv[1:] or [*FAMILIES, "teacher"]}
        points = (json.loads(POINTS.read_text()) if POINTS.exists() else {}) | found
    POINTS.write_text(json.dumps(points, indent=1) + "\n")


if __name__ == "__main__":
    main()
