"""The record of how `fixtures.tar.xz` and `expected/` were made. It runs against a checkout of 4c918c3 alone.

    cp -r tests/release CHECKOUT/tests/ && cd CHECKOUT
    PYTHONPATH=encoders:platform:serving:jobs:tests python -m release.make_fixtures

The fixtures stand for files that users have, so never make them again with a later commit.
"""

import io
import json
import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from semcomp_jobs.recipes import load_recipe, read_recipe, recipe_names
from semcomp_platform.cluster import Cluster
from semcomp_platform.recipe import PARTS

import semcomp
from release import outputs
from release.stored import ARCHIVE, HERE, ROOT, placed, unpack
from semcomp.registry import PARSERS
from semcomp_platform.evaluations import EVALUATIONS
from semcomp_platform.sweeps.ledger import Ledger
from semcomp_serving.config import ServerConfig
from support import books, distillation, pairs, relations, samples, treebank, tweets, words
from support.command import Command

cli = Command()

PLAIN = ["The film is good.", "The plot isn't funny, but the cast is very warm.", "It was dull. We left early!"]
ODD = [
    "“Don’t” — it’s NOT baaaad!!! 😀👍🏽",
    "Cafe\u0301 café… $3.50 (unkindly)?!?! @fan #good :-) http://example.com/a",
]
MARKED = [
    "The <e1>storm</e1> led to the <e2>hot dogs</e2> that day.",
    "We saw “that” <e2>geese</e2> inside this <e1>box</e1>!!! 😀",
]
PAIRS = [["The film is very good.", "It is dull"], ODD]

TREES, TABLE, BOOKS, TWEETS = (f"{ROOT}/inputs/{name}" for name in ("data/sst", "table.csv", "books", "tweets"))
TREEBANK, SENTENCES, VECTORS = (f"{ROOT}/inputs/{name}" for name in ("treebank", "sentences.txt", "vectors.txt"))
NRC, MORPHOLOGY = f"lexicon={ROOT}/inputs/lexicon.txt", f"morphology={ROOT}/inputs/morphology.tsv"
BUILT_IN = ["parser=built-in", "parser.bits=12"]
STUDENT = [f"task.wordnet={ROOT}/inputs/antonyms", "words.pieces=200"]
FEATURES = [f"parser={ROOT}/models/pcfg", f"task.wordnet={ROOT}/inputs/nouns", "task.ner=null", "task.bits=8"]

MODELS = {
    "average": ("table/average", TABLE),
    "bilstm": ("table/bilstm", TABLE, f"vectors={VECTORS}", "words.size=12", "words.half=true"),
    "tree-lstm": ("sst/tree-lstm", TREES, *BUILT_IN),
    "rntn": ("sst/rntn", TREES, *BUILT_IN),
    "spinn": ("sst/spinn", TREES, "encoder.tracker=4"),
    "naive-bayes": ("sst/bigram-naive-bayes", TREES),
    "pcfg": ("treebank/pcfg", TREEBANK),
    "cvg": ("treebank/cvg", TREEBANK),
    "greedy-parser": ("treebank/greedy-rvnn", TREEBANK),
    "borrowed-parser": ("table/tree-lstm", TABLE, f"parser={ROOT}/models/pcfg"),
    "student": ("distill/fast", SENTENCES, f"teacher={ROOT}/models/average", *STUDENT),
    "known-phrases": ("tweets/dag-lstm", TWEETS, NRC, f"treebank={TREES}"),
    "merged-rntn": ("sst/merge-gated", TREES, NRC, *BUILT_IN),
    "lexicon": ("tweets/pmi-lexicon", TWEETS, "task.min_count=2"),
    "seq2seq": ("books/seq2seq", BOOKS),
    "skip-thought": ("books/skip-thought", BOOKS),
    "vae": ("books/vae", BOOKS),
    "count-vectors": ("phrases/mitchell-lapata", BOOKS, "words.min_count=1"),
    "bpe": ("sst/bpe", TREES, "words.pieces=300", *BUILT_IN),
    "morphemes": ("words/morpheme-rvnn", VECTORS, MORPHOLOGY, f"vectors={VECTORS}", "words.size=12"),
    "rank-windows": ("words/morpheme-rvnn", BOOKS, "preset=context", MORPHOLOGY),
    "relation-features": ("relations/mv-rnn-features", f"{ROOT}/inputs/task8", *FEATURES),
    "esim": ("snli/esim", f"{ROOT}/inputs/snli"),
    "graded-pairs": ("table/graded-pairs", f"{ROOT}/inputs/pairs.csv"),
}
HALF_DONE = {
    "table": ("table/average", TABLE),
    "trees": ("sst/tree-lstm", TREES, *BUILT_IN),
    "parsed": ("table/tree-lstm", TABLE, f"parser={ROOT}/models/tree-lstm"),
    "distillation": ("distill/fast", SENTENCES, "teacher=starter", "train.metric=cosine", *STUDENT),
}
EMBEDDERS = {"bilstm": f"{ROOT}/models/bilstm", "starter": "starter", "starter-embed": "starter-embed"}
TINY = {"words.size": 8, "encoder.size": 6, "task.size": 8, "task.hidden": [8], "task.latent": 4, "task.bits": 10}
TINY |= {"words.frozen": "false", "words.imitation": 0, "corpus.without": "null", "train.precision": "float32"}
TINY |= {"train.batch_size": 16, "train.epochs": 4, "train.evaluate_every": "null", "train.patience": "null"}
TINY |= {"train.learning_rate": 0.02, "train.averaging": 0.5, "encoder.matrices": 30, "vectors": "none"}

RECIPE = """\
format_version: 1
extends: table/bilstm
title: mine
source: ../inputs/table.csv
vectors: ../inputs/vectors.txt
corpus: {text: text, label: label}
words: {min_count: 2}
encoder: {size: 4}
train: {epochs: 1, optimizer: adagrad}
presets:
  wide: {encoder: {size: 5}}
search:
  encoder: {size: [4, 5]}
"""
GRAMMAR = r"""# Birds.
format_version: 1

S : t
NP : e
VP, N : e -> t
Vt : <e, <e, t>>
QP : (e -> t) -> t
scope: VP

S -> NP VP : VP(NP)
S -> S1 "and" S2 : S1 & S2
VP -> Vt NP : Vt(NP)
VP -> "never" VP : λx.¬VP(x)
NP -> QP : store(QP)
QP -> "every" N : \P.all x.N(x) -> P(x)
QP -> "a" N : \P.exists x.N(x) & P(x)
NP -> "olly" : olly
N -> "owl" : owl
N -> "wren" : wren
VP -> "sings" : sing
Vt -> "sees" | "watches" : \y x.see(x, y)
"""
WORLD = """\
format_version: 1
entities: [o1, o2, w1, w2]
names: {olly: o1}
predicates:
  owl: [o1, o2]
  wren: [w1, w2]
  see: [[o1, w1], [o2, w2]]
  sing: []
  rain: false
"""
LOGIC = ["Every owl sees a wren", "Olly never sings and Olly watches a wren", "A wren sings"]


def tiny(recipe, source, *settings):
    """The arguments of `run` or `sweep`."""
    known = load_recipe(recipe, [one for one in settings if one.startswith("preset=")]).settings()
    shrunk = [f"{key}={value}" for key, value in TINY.items() if known.get(key, []) != []]
    return [recipe, "--source", source, *(f"--set={one}" for one in [*shrunk, *settings])]


def write_inputs(folder):
    samples.write_trees(folder / "data/sst")
    samples.write_table(folder / "table.csv")
    books.write_books(folder / "books")
    tweets.write_semeval(folder / "tweets")
    tweets.write_nrc(folder / "lexicon.txt")
    treebank.write_treebank(folder / "treebank")
    distillation.write_sentences(folder / "sentences.txt")
    distillation.write_antonyms(folder / "antonyms")
    relations.write_task8(folder / "task8")
    relations.write_wordnet(folder / "nouns")
    words.write_vectors(folder / "vectors.txt")
    words.write_morphology(folder / "morphology.tsv")
    pairs.write_inference(folder / "snli")
    pairs.write_pairs(folder / "pairs.csv")
    # A part has 8,192 rows, and blank ones take no room.
    part = [PLAIN[0], *[""] * 8190, PLAIN[1]]
    (folder / "lines.txt").write_text("\n".join([*part, *part[::-1], PLAIN[2]]) + "\n")
    for name, text in {"recipe/mine.yaml": RECIPE, "logic/birds.grammar": GRAMMAR, "logic/birds.yaml": WORLD}.items():
        (path := folder.parent / name).parent.mkdir(exist_ok=True)
        path.write_text(text)


class Stopped(Exception):
    pass


def stop_half_way(_cluster, job, **_team):
    curves = job.curves()
    next(curves), next(curves)
    raise Stopped


def write_sweep(root, scratch):
    """The folder as a kill would leave it, just as the third trial begins."""
    save, folder = Ledger.save, root / "sweep"

    def save_and_copy(ledger):
        save(ledger)
        if len(ledger.trials) == 3 and not scratch.exists():
            shutil.copytree(folder, scratch)

    with patch.object(Ledger, "save", save_and_copy):
        cli.json("sweep", *placed(tiny("table/average", TABLE), root), "--out", folder, "--trials=3", "--parallel=1")
    shutil.rmtree(folder)
    scratch.rename(folder)


def write_fixtures(root, scratch):
    write_inputs(inputs := root / "inputs")
    for name, recipe in MODELS.items():
        print(name, flush=True)
        cli.json("run", *placed(tiny(*recipe), root), "--out", scratch / name)
        shutil.copytree(scratch / name / "model", root / "models" / name)
    for name, recipe in HALF_DONE.items():
        with patch("semcomp_platform.run.train", stop_half_way), suppress(Stopped):
            cli.json("run", *placed(tiny(*recipe), root), "--out", root / "half-done" / name)
    for name in ("average", "bilstm"):
        cli.json("run", *placed(tiny(*MODELS[name]), root), "--out", root / "runs" / name)
        cli.json("evaluate", root / "runs" / name, "--on", "scored-pairs", "--source", inputs / "pairs.csv")
    for name, model in EMBEDDERS.items():
        cli.json("embed", *placed([model], root), inputs / "lines.txt", out := root / "embeddings" / name)
        (out / "part-00001-of-00003.parquet").unlink()
        out.with_name(f"{name}.bad-rows.jsonl").unlink()
    for name in ("bilstm", "student"):
        cli.json("export", root / "models" / name, "--out", root / "exports" / name)
    cli.json("prepare", "sst", "--source", inputs / "data/sst", "--out", root / "shards")
    cli.json("lexicon", root / "models/lexicon", root / "lexicon.parquet")
    write_sweep(root, scratch / "sweep")


def pack(root):
    """With nothing that tells of the machine that made them."""
    for file in root.rglob("run.json"):
        hardware = {"system": "Linux", "cpu": "x86_64", "cores": 2, "memory_gb": 8.0, "gpus": []}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"hardware": hardware}, indent=2) + "\n")
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for file in sorted(filter(Path.is_file, root.rglob("*"))):
            name, data = file.relative_to(root).as_posix(), file.read_bytes()
            if file.suffix in (".json", ".yaml", ".md"):
                data = data.replace(bytes(root), ROOT.encode())
            for private in (root.parent, Path(semcomp.__file__).parents[2]):
                assert bytes(private) not in data, f"{name} names {private}"
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))


def record(name, value):
    (HERE / "expected" / f"{name}.json").write_text(outputs.readable(value) + "\n", encoding="utf-8")


def asked(model, texts):
    inputs = PAIRS if "pairs" in model.abilities else MARKED if "e1" in "".join(model.labels) else texts
    question = {"texts": texts, "inputs": inputs, "abilities": sorted(model.abilities)}
    return {"question": question, "outputs": outputs.of_model(model, **question)}


def record_models(root):
    found = {}
    for name, (_, source, *_) in MODELS.items():
        folder = root / "models" / name
        found[name] = asked(semcomp.load(folder), PLAIN[:2] + ODD)
        found[name]["files"] = sorted(file.name for file in folder.iterdir())
        evaluate = ["evaluate", f"{ROOT}/models/{name}", "--source", source, "--split", "dev"]
        scores = cli.json(*placed(evaluate, root))
        scores = {key: value for key, value in scores.items() if isinstance(value, int | float)}
        found[name] |= {"evaluate": evaluate, "scores": scores}
    record("models", found)
    record("shipped", {name: asked(semcomp.load(name), PLAIN) for name in ("starter", "starter-embed")})


def record_formats(root):
    found = {}
    for name, recipe in HALF_DONE.items():
        command = ["run", *tiny(*recipe), "--out", f"{ROOT}/half-done/{name}", "--resume"]
        cli.json(*placed(command, root))
        found[name] = {"command": command, "outputs": outputs.of_run(root / "half-done" / name)}
    record("resumed", found)

    found = {}
    for name, model in EMBEDDERS.items():
        command = ["embed", model, f"{ROOT}/inputs/lines.txt", f"{ROOT}/embeddings/{name}"]
        result = cli.json(*placed(command, root))
        counts = {key: result[key] for key in ("rows", "blank", "bad", "cut", "size")}
        found[name] = {"command": command, "counts": counts}
        found[name]["outputs"] = outputs.of_embeddings(root / "embeddings" / name)
    record("embeddings", found)

    cli.json("report", root / "runs", "--out", root / "report.csv")
    cli.json("lexicon", root / "lexicon.parquet", root / "lexicon.txt")
    cli.json("run", root / "recipe/mine.yaml", "--preset", "wide", "--out", root / "mine")
    recipe = json.loads((root / "mine/run.json").read_text().replace(str(root), ROOT))["recipe"]
    logic = ["--grammar", root / "logic/birds.grammar", "--model", root / "logic/birds.yaml"]
    found = {
        "report": outputs.of_report(root / "report.csv"),
        "lexicon": (root / "lexicon.txt").read_text().splitlines(),
        "recipe": recipe,
        "sweep": ["sweep", *tiny("table/average", TABLE), "--out", f"{ROOT}/sweep", "--resume"],
        "logic": {sentence: cli.json("interpret", sentence, *logic)["readings"] for sentence in LOGIC},
    }
    record("formats", found)


def record_interface():
    parts, needed = PARTS | {"parser": PARSERS, "evaluation": EVALUATIONS}, {"ensemble": {"members": [1, 1]}}
    whole = load_recipe("table/average").model_dump(mode="json")
    modules = ["semcomp", "semcomp.engine", "semcomp.engine.kernel", "semcomp.logic", "semcomp.models.encoder"]
    found = {
        "all": {name: import_module(name).__all__ for name in [*modules, "semcomp_platform.tables"]},
        "commands": outputs.of_commands(),
        "list": cli.json("list"),
        "presets": {name: list(own) for name in recipe_names() if (own := read_recipe(name).get("presets"))},
        "recipe": whole,
        "parts": {
            kind: [registry.complete({"name": name, **needed.get(name, {})}) for name in registry.names()]
            for kind, registry in parts.items()
        },
        "server": ServerConfig(models=[{"name": "starter", "path": "starter"}]).model_dump(mode="json"),
    }
    record("interface", found)


def main():
    def work_here(_cluster, work, parts, _pool):
        return ((index, work(part)) for index, part in parts.items())

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["SEMCOMP_CACHE"] = str(scratch / "cache")
        os.environ.pop("SEMCOMP_DATA", None)
        with (
            Cluster() as cluster,
            patch("semcomp_platform.run.train", lambda _cluster, job, **_team: job()),
            patch("semcomp_platform.parts._results", work_here),
        ):
            cluster.start()
            write_fixtures(scratch / "made", scratch / "runs")
            pack(scratch / "made")
            shutil.rmtree(scratch / "made")
            os.environ["SEMCOMP_CACHE"] = str(scratch / "new-cache")
            record_models(root := unpack(scratch / "unpacked"))
            record_formats(root)
            record_interface()


if __name__ == "__main__":
    main()
