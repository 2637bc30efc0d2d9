"""Scores one trained Tree-LSTM on SST's raw text through each parser, and writes the docs' tables anew.

python results/parsers.py TREE_LSTM_RUN PCFG_RUN CVG_RUN

Training on SST uses the treebank's trees, so a run with `--set parser=…` learns these same weights.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from add import commit, record
from page import write_pages

import semcomp
from semcomp.registry import PARSERS
from semcomp.serialization.loading import load_parser
from semcomp_platform import evaluate


def main() -> None:
    trained, pcfg, cvg = sys.argv[1:]
    parsers = {"built-in": load_parser(trained), "pcfg": load_parser(pcfg), "cvg": load_parser(cvg)}
    parsers["balanced"] = PARSERS.complete("balanced"), PARSERS.build("balanced")
    for name, (part, parser) in parsers.items():
        model = semcomp.load(trained)
        model.config, model.parser = replace(model.config, parser=part), parser
        model.about |= {"title": f"{model.about['title']} through {name}", "metrics": {}}
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            evaluate(folder, ["sst", "sst-trees"], raw_text=True, out=folder)
            Path(folder, "done.json").write_text(json.dumps({"scored": commit()}))
            record(name, [Path(folder)])
    write_pages()


if __name__ == "__main__":
    main()
