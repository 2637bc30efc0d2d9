"""Seconds and peak memory to start Python, import, load a model and give one answer. Prints JSON.

python benchmarks/startup.py [MODEL...] [--before SOURCE] [--rounds 3] [--cold]

Each figure is the median of fresh processes, which take turns after one unmeasured round that fills the caches.

- The first MODEL also runs from SOURCE, the unpacked source of an earlier commit, and each ratio is to that.
- model2vec has `starter-embed-2`'s pieces and 256 random numbers a piece, which is the size of potion-base-8M.
- `--cold` adds one run of the first MODEL with an empty numba cache, as on a new machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from model2vec import StaticModel
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from semcomp.serialization.config import shipped_folder

OURS = """
import sys, semcomp
model, text = semcomp.load(sys.argv[1]), "My new card has not come yet."
if "pairs" in model.abilities:
    model.predict([(text, "Where is my card?")])
else:
    model.predict([text]) if "labels" in model.abilities else model.encode([text])
"""
STATIC = """
import sys, model2vec
model2vec.StaticModel.from_pretrained(sys.argv[1]).encode(["My new card has not come yet."])
"""
PEAK = """
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
"""In KiB. `ru_maxrss` would count this process's memory too, from before the child's exec."""


def save_static(folder: Path) -> None:
    pieces = json.loads((shipped_folder("starter-embed-2") / "pieces.json").read_bytes())
    tokenizer = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    vectors = np.random.default_rng(0).standard_normal((len(pieces), 256), np.float32)
    StaticModel(vectors, tokenizer).save_pretrained(folder)


def measured(script: str, model: str, variables: dict[str, str]) -> dict[str, float]:
    began = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-c", script + PEAK, model], env=os.environ | variables)
    return {"seconds": time.perf_counter() - began, "megabytes": int(said.split()[-1]) / 1024}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="*", default=["starter-embed-2", "starter-match"])
    parser.add_argument("--before", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true")
    options = parser.parse_args()
    first, before = options.models[0], f"{options.models[0]}, before"
    with tempfile.TemporaryDirectory() as scratch:
        save_static(static := Path(scratch, "static"))
        contenders: dict[str, tuple[str, str, dict[str, str]]] = {name: (OURS, name, {}) for name in options.models}
        contenders["model2vec"] = STATIC, str(static), {}
        if options.before:
            contenders[before] = OURS, first, {"PYTHONPATH": str(options.before.resolve() / "encoders")}
        rounds = [{name: measured(*one) for name, one in contenders.items()} for _ in range(1 + options.rounds)][1:]
        results = {
            name: {key: median(one[name][key] for one in rounds) for key in rounds[0][name]} for name in contenders
        }
        if options.cold:
            results[f"{first}, cold"] = measured(OURS, first, {"NUMBA_CACHE_DIR": str(Path(scratch, "numba"))})
    if base := dict(results.get(before, {})):
        for figures in results.values():
            figures |= {f"{key}_ratio": figures[key] / base[key] for key in base}
    print(json.dumps({name: {key: round(x, 3) for key, x in one.items()} for name, one in results.items()}, indent=2))


if __name__ == "__main__":
    main()
