"""A package of parts, as a user would write it from the manual. It changes only if that user's code would have to."""

import json
import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from semcomp import UserError
from semcomp.component import DerivedColumn
from semcomp.config import Config
from semcomp.decoding.decoder import Decoder
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine import Cell, FusedCell, Kernels
from semcomp.engine.kernel import get, put, tanh
from semcomp.engine.transfer import to_device
from semcomp.models.attentive.attention import Sides, attend
from semcomp.models.attentive.encoder import PairEncoder
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp.models.subword.composer import Composer
from semcomp.parsers.parser import Parser
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest, Tree
from semcomp.tasks.counting.counting_task import CountingTask
from semcomp.tasks.fitting import Baseline, Fitted, FittingTask
from semcomp.tasks.generation.generation_task import GenerationTask
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss
from semcomp.text.tokens import Tokenizer
from semcomp_platform.corpora.corpus import Corpus, Dropped
from semcomp_platform.evaluations.evaluation import Evaluation, pair
from semcomp_platform.evaluations.probes import Probe
from semcomp_platform.evaluations.similarity import Cosine

ENTRY_POINTS = {
    "encoders": {"gated": "Gated", "fused": "Fused", "taxed": "Taxed", "glance": "Glance", "summed": "Summed"},
    "corpora": {"shouts": "Shouts"},
    "evaluations": {"opposites": "Opposites", "ratings": "Ratings", "moods": "Moods"},
    "parsers": {"leftward": "Leftward"},
    "words": {"hashed": "Hashed", "letters": "Letters"},
    "tokenizers": {"slashes": "Slashes"},
    "tasks": {"careful": "Careful", "commonest": "Commonest", "noted": "Noted", "echo": "Echo", "tuned": "Tuned"},
}


class GatedCell(Cell):
    """From docs/extending.md, as is `Gated`."""

    def __init__(self, width, size):
        super().__init__()
        self.size, self.enter, self.join = size, nn.Linear(width, size), nn.Linear(2 * size, 4 * size)

    def leaf(self, words):
        return self.enter(words).tanh()

    def compose(self, left, right):
        new, *gates = self.join(torch.cat([left, right], dim=1)).chunk(4, dim=1)
        return (torch.stack(gates).softmax(dim=0) * torch.stack([left, right, new.tanh()])).sum(dim=0)


class Gated(RecursiveEncoder):
    class Config(Config):
        size: int = 100

    def __init__(self, config, width):
        super().__init__(GatedCell(width, config.size))


def _leaf(gates, state, at):
    put(state, 0, at, tanh(get(gates, 0, at)))


def _compose(gates, left, right, state, at):
    put(state, 0, at, tanh(get(gates, 0, at)))


def _leaf_gradient(gates, state, d_state, at):
    p = get(state, 0, at)
    put(gates, 0, at, get(d_state, 0, at) * (1 - p * p))


def _compose_gradient(gates, left, right, state, d_state, d_left, d_right, at):
    p = get(state, 0, at)
    put(gates, 0, at, get(d_state, 0, at) * (1 - p * p))


class TanhCell(FusedCell):
    """`calls` counts what the fused path does without."""

    kernels, blocks, calls = Kernels(_leaf, _compose, _leaf_gradient, _compose_gradient), 1, 0

    def __init__(self, size):
        super().__init__()
        self.size, self.from_word, self.from_children = size, nn.Linear(size, size), nn.Linear(2 * size, size)

    def leaf(self, words):
        return self.from_word(words).tanh()

    def compose(self, left, right):
        TanhCell.calls += 1
        return self.from_children(torch.cat([left, right], dim=1)).tanh()


class Fused(RecursiveEncoder):
    def __init__(self, config, width):
        super().__init__(TanhCell(width))


class Taxed(Encoder):
    """The sum of the words. In training it adds 100 to each sentence's loss."""

    gives_states = True

    def __init__(self, config, width):
        super().__init__()
        self.size = width

    def forward(self, words, sentences):
        tokens = words[to_device(sentences.tokens, words)]
        vectors = words.new_zeros(len(sentences), self.size).index_add(0, to_device(sentences.owners, words), tokens)
        tax = (lambda losses: losses.new_tensor(100.0 * len(losses))) if self.training else None
        return Encoded(vectors, tokens=tokens, loss=tax)


class Summed(Encoder):
    """A layer over the sum of the words. `calls` counts what its compiled form does without."""

    calls = 0

    def __init__(self, config, width):
        super().__init__()
        self.size, self.layer = 5, nn.Linear(width, 5)

    def forward(self, words, sentences):
        Summed.calls += 1
        tokens, owners = words[to_device(sentences.tokens, words)], to_device(sentences.owners, words)
        return Encoded(self.layer(words.new_zeros(len(sentences), words.shape[1]).index_add(0, owners, tokens)))

    def compiled(self):
        weights = self.arrays()

        def encode(words, tokens, offsets):
            return (
                np.add.reduceat(words.vectors[tokens], offsets[:-1]) @ weights["layer.weight"].T + weights["layer.bias"]
            )

        return encode


class Glance(PairEncoder):
    def __init__(self, config, width):
        super().__init__(config, config.size)
        self.enter = nn.Linear(width, config.size)

    def forward(self, words, sentences):
        rows = self.tokens(self.enter(self.dropout(words)), sentences)
        premise, hypothesis = (sides := Sides(sentences.lengths, rows)).padded(rows)
        scores = hypothesis @ premise.transpose(1, 2)
        agreement = attend(scores, sides.premise.mask, premise) * hypothesis
        return self.one_way(agreement.sum(dim=1), scores)


class Shouts(Corpus):
    class Config(Config):
        mark: str = "!"

    credit, labels = "Shouts, by us.", ("loud", "calm")

    def records(self, source):
        for index, line in enumerate(source.read_text().splitlines()):
            yield "train" if index % 3 else "dev", {"text": line}

    def example(self, record):
        if record["text"].startswith("#"):
            raise Dropped("a comment")
        return record | {"label": "loud" if self.config.mark in record["text"] else "calm"}


class Opposites(Evaluation):
    """From docs/evaluation.md."""

    suite, headline = "composition", ("cosine",)
    folder, origin = "opposites", "our list of opposites"

    def read(self):
        return self.lines("opposites.tsv", pair(0, 1))

    def judge(self, rows, vectors):
        return {"cosines": vectors.cosines(rows["text"], rows["text2"])}

    def metrics(self, items):
        return {"cosine": items["cosines"].mean(), "count": len(items["cosines"])}


class Ratings(Cosine):
    def read(self):
        return self.lines("ratings.tsv", pair(0, 1, score=(2, float)))


class Moods(Probe):
    def read(self):
        return self.lines(
            "moods.tsv", lambda line: dict(zip(("split", "label", "text"), line.split("\t"), strict=True))
        )


class Leftward(Parser):
    """Joins each word to all those before it, and tags a word by whether training had it."""

    learns = gives_tags = True

    def fit(self, sentences, forest):
        self.words = sorted({word for sentence in sentences for word in sentence})

    def save(self, folder):
        (folder / "words.json").write_text(json.dumps(self.words))

    def restore(self, folder):
        self.words = json.loads((folder / "words.json").read_text())

    def tag(self, texts):
        return [["old" if word in self.words else "new" for word in text] for text in texts]

    def parse_sentences(self, sentences):
        trees = [Tree([-1], [-1]) for _ in sentences]
        for (left, right), sentence in zip(trees, sentences, strict=True):
            for _ in sentence[1:]:
                left += [-1, len(left) - 1]
                right += [-1, len(right)]
        return Forest.of(trees)


class Hashed(TokenEmbedding):
    class Config(Config):
        size: int = 4

    takes_vectors = False

    def __init__(self, size, rows):
        super().__init__()
        self.size, self.table = size, nn.Embedding(rows, size)

    @classmethod
    def fit(cls, config, counts, vectors):
        return cls(config.size, 2 * len(counts))

    def save(self, folder):
        (folder / "rows.txt").write_text(str(self.table.num_embeddings))

    @classmethod
    def load(cls, config, folder):
        return cls(config.size, int((folder / "rows.txt").read_text()))

    def forward(self, words):
        return self.table(torch.tensor([zlib.crc32(word.encode()) % self.table.num_embeddings for word in words]))


class Letters(Composer):
    """A word is the sum of its letters, in any order."""

    def __init__(self, config, size, units):
        super().__init__(config, size, units)
        self.letters, self.project = units, nn.Linear(len(units), size)

    @classmethod
    def units(cls, config, counts, analyses):
        return sorted(set("".join(counts)))

    def compose(self, words):
        return self.project(torch.tensor([[float(word.count(one)) for one in self.letters] for word in words]))


class Slashes(Tokenizer):
    def split(self, text, limit):
        return text.replace("/", " ").split()[:limit]


class Careful(GradientTask):
    """A classifier that uses every hook."""

    class Config(Config):
        taboo: str = "xyzzy"

    columns, gives_labels = ("tokens", "label"), True

    def __init__(self, config, size, labels):
        super().__init__()
        self.config, self.labels, self.head = config, list(labels), nn.Linear(size, len(labels))

    def attach(self, backbone):
        super().attach(backbone)
        if backbone.words.size > 50:
            raise UserError("These words are too wide for careful; narrow them.")
        self.width, self.parsed = backbone.words.size, backbone.parser is not None

    def setup(self, context):
        train = context.train
        rows = sum(len(table) for table in train.tables())
        self.met = {"rows": len(train), "read": rows, "words": len(train.token_counts())}

    def save(self, folder):
        super().save(folder)
        (folder / "met.json").write_text(json.dumps(self.met))

    def restore(self, folder):
        super().restore(folder)
        self.met = json.loads((folder / "met.json").read_text())

    def validate(self, tokens):
        return "has the taboo word" if self.config.taboo in tokens else super().validate(tokens)

    def describe(self, about):
        return {"Notice": "Careful's terms apply."}

    def warnings(self, metrics):
        return [*super().warnings(metrics), f"Only {metrics['count']} rows were scored."]

    def read(self, rows):
        return Sentences.from_rows(rows), torch.tensor([self.labels.index(one) for one in rows["label"].to_pylist()])

    def loss(self, backbone, batch):
        encoded = backbone(batch[0])
        losses = cross_entropy(self.head(encoded.vectors), batch[1], reduction="none")
        return Loss(losses.sum() + (encoded.loss(losses) if encoded.loss else 0), len(losses))

    def outcomes(self, backbone, batch):
        return {"right": (self.head(backbone(batch[0]).vectors).argmax(dim=1) == batch[1]).numpy()}

    def metrics(self, outcomes):
        return {"accuracy": float(outcomes["right"].mean()), "count": len(outcomes["right"])}

    def predict(self, backbone, sentences):
        chances = self.head(backbone(sentences).vectors).softmax(dim=1)
        return [
            {
                "label": self.labels[int(own.argmax())],
                "probabilities": dict(zip(self.labels, own.tolist(), strict=True)),
                "tokens": sentences[index],
                "knows": {"width": self.width, "parsed": self.parsed, **self.met},
            }
            for index, own in enumerate(chances)
        ]


class Commonest(CountingTask):
    """Counts the labels. `condense` renames the tallies' column, so `settle` cannot do without it."""

    columns = ("tokens", "label")
    gives_labels = spreads = takes_features = True

    def __init__(self, config, size, labels):
        super().__init__()
        self.labels = list(labels)
        self.register_buffer("totals", torch.zeros(len(labels)))

    def tally(self, backbone, rows):
        keys = [self.labels.index(label) for label in rows["label"].to_pylist()]
        return pa.table({"key": keys, "rows": [1] * len(keys)})

    def condense(self, tallies):
        return pa.concat_tables(tallies).group_by("key").aggregate([("rows", "sum")])

    def settle(self, tallies):
        for row in pa.concat_tables(tallies).to_pylist():
            self.totals[row["key"]] += row["rows_sum"]

    def outcomes(self, backbone, batch):
        return {"right": np.array(batch["label"].to_pylist()) == self.labels[int(self.totals.argmax())]}

    def metrics(self, outcomes):
        return {"accuracy": float(outcomes["right"].mean()), "count": len(outcomes["right"])}

    def predict(self, backbone, sentences):
        totals = dict(zip(self.labels, self.totals.tolist(), strict=True))
        chances = dict(zip(self.labels, (self.totals / self.totals.sum()).tolist(), strict=True))
        verdict = {"label": max(totals, key=totals.get), "probabilities": chances, "totals": totals}
        return [verdict | {"tokens": sentences[index]} for index in range(len(sentences))]


@dataclass
class Notes(DerivedColumn):
    """Each word's tag, after a prefix."""

    name, uses_model = "notes", True
    prefix: str

    def compute(self, rows):
        return [[self.prefix + tag for tag in tags] for tags in self.model.parser.tag(rows["tokens"].to_pylist())]


class Noted(GradientTask):
    """Learns a sentence's length from its notes."""

    class Config(Config):
        prefix: str = "tag:"

    def __init__(self, config, size, labels):
        super().__init__()
        self.config, self.head = config, nn.Linear(size, 1)

    @classmethod
    def derived_columns(cls, config, resources):
        return [Notes(config.prefix)]

    def read(self, rows):
        return Sentences.from_rows(rows), rows["notes"].to_pylist()

    def errors(self, backbone, batch):
        return (self.head(backbone(batch[0]).vectors)[:, 0] - torch.tensor([len(own) for own in batch[1]])).square()

    def loss(self, backbone, batch):
        return Loss(self.errors(backbone, batch).sum(), len(batch[1]))

    def outcomes(self, backbone, batch):
        noted = np.array([sum(note.startswith(self.config.prefix) for note in own) for own in batch[1]])
        return {"errors": self.errors(backbone, batch).numpy(), "whole": noted == batch[0].lengths}

    def metrics(self, outcomes):
        errors = outcomes["errors"]
        return {"mse": float(errors.mean()), "noted": float(outcomes["whole"].mean()), "count": len(errors)}


class Tuned(FittingTask):
    """Fine-tunes `Careful` on train, scores dev, and then does so on both."""

    Config = Careful.Config
    columns, gives_labels = ("tokens", "label"), True

    def __init__(self, config, size, labels):
        super().__init__()
        self.inner = Careful(config, size, labels)

    def attach(self, backbone):
        self.backbones = [backbone]

    def tally(self, backbone, rows):
        return rows

    def fit(self, train, dev, seed):
        settings, rows = {"epochs": 20, "learning_rate": 0.05}, pa.concat_tables(dev)
        held_out = self.outcomes(self.fine_tune(self.inner, pa.concat_tables(train), settings), rows)
        tuned = self.fine_tune(self.inner, pa.concat_tables([*train, *dev]), settings)
        self.backbones[0].load_state_dict(tuned.state_dict())

        def never_right(rows):
            return {"right": np.zeros(len(rows), bool)}

        return Fitted(held_out, {"wrong": Baseline(never_right(rows), never_right)}, {"shards": len(train)}, [])

    def outcomes(self, backbone, batch):
        return self.inner.outcomes(backbone, self.inner.read(batch))

    def metrics(self, outcomes):
        return self.inner.metrics(outcomes)


class Echo(GenerationTask):
    def attach(self, backbone):
        super().attach(backbone)
        self.decoders["again"] = Decoder(self.config, backbone.words.size, self.code)

    def written(self, names):
        return ["tokens"]
