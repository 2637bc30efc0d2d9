"""The model that users hold."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from semcomp.config import checked
from semcomp.errors import UserError, needing_memory, require_torch
from semcomp.inference.abilities import Ability, needed, refusal
from semcomp.inference.abstention.abstaining import Abstaining
from semcomp.inference.abstention.coverage import Coverage
from semcomp.inference.answers import Answers
from semcomp.inference.compiled.windows import by_windows
from semcomp.inference.decisions import Prediction, check_threshold, decided
from semcomp.inference.embedder import unit_length
from semcomp.inference.matching.matcher import Matcher
from semcomp.inference.precision import Precision
from semcomp.inference.rows import as_items, as_plain_texts, named_in, tokenized_rows
from semcomp.inference.stored.delegation import ModuleMethods
from semcomp.inference.stored.model import StoredModel
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.registry import NORMALIZER, TOKENIZERS
from semcomp.sentences import Sentences, cut_by_count, cut_by_tokens, cut_pairs
from semcomp.serialization.config import ModelConfig, read_config, read_train_hashes, shipped_folder
from semcomp.structure.trees import Indices
from semcomp.text.columns import Columns
from semcomp.text.scanner.batches import scanned_tokens
from semcomp.text.tokenizers.basic import BasicTokenizer
from semcomp.text.tokens import ONE_PASS, Tokenizer, as_texts, tokenized, unpaired

if TYPE_CHECKING:
    import pyarrow as pa

    from semcomp.component import ModelComponent
    from semcomp.embeddings.embedding import TokenEmbedding
    from semcomp.inference.compiled.backbone import CompiledBackbone
    from semcomp.models.backbone import Backbone
    from semcomp.models.encoder import HasFiles
    from semcomp.parsers.parser import Parser
    from semcomp.tasks.generation.generation_task import GenerationTask
    from semcomp.tasks.network import Network
    from semcomp.tasks.task import Loss, Outcomes, Task
    from semcomp.text.hashing.overlap import Hashes

Comparable = str | Iterable[str] | NDArray[np.floating]
_BUILDING = threading.RLock()


class Model(ModuleMethods, Abstaining):
    """Raw text in, vectors and labels out. `about` records the data, recipe and scores that it came with, and
    `seen` has the hashes of its training sentences. Those of a `private` model stay with its run. By its
    `coverage`, it abstains on a text that it cannot read; with None, it labels every text. `columns` names those
    of its table, if it reads several.

    One that was loaded may run from its stored arrays. It then builds its PyTorch `network` when that is first needed.
    """

    def __init__(self, config: ModelConfig, words: TokenEmbedding, parser: Parser | None) -> None:
        from semcomp.tasks.network import Network

        tokenizer = TOKENIZERS.build(config.tokenizer)
        self._start(config, tokenizer, Network(config, tokenizer, words, parser))

    @classmethod
    def of_parts(
        cls, config: ModelConfig, tokenizer: Tokenizer, parts: Network | StoredModel, precision: Precision = "float32"
    ) -> Self:
        """Under "auto", a head's `predict` takes the compiled path, and `encode` does so if that is exact."""
        (self := cls.__new__(cls))._start(config, tokenizer, parts)
        self._precision, self._exact = precision, isinstance(parts, StoredModel) and parts.exact
        return self

    def _start(self, config: ModelConfig, tokenizer: Tokenizer, parts: Network | StoredModel) -> None:
        self.config, self.tokenizer, self._parts = config, tokenizer, parts
        self.tokenizer.keeps_text = parts.matches
        self.about: dict[str, Any] = {}
        self.shipped: str | None = None
        self.coverage: Coverage | None = None
        self.columns: Columns | None = None
        self._precision: Precision = "float32"
        self._exact = False

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(self.config, name)['name']}" for name in ("words", "encoder", "task"))
        return f"Model({', '.join(parts)}, size={self.size})"

    @cached_property
    def seen(self) -> Hashes | None:
        """It can be set. Those of the `shipped` model that it was loaded as are read when they are asked for."""
        return read_train_hashes(*read_config(shipped_folder(self.shipped))) if self.shipped else None

    @property
    def is_built(self) -> bool:
        """Whether it has its `network` yet."""
        return not isinstance(self._parts, StoredModel)

    @property
    def network(self) -> Network:
        """Its `nn.Module`, which holds the `backbone` and the `task`."""
        if not self.is_built:
            require_torch(f"Anything but the compiled path of this {self.config.encoder['name']} model")
            from semcomp.tasks.network import Network

            with _BUILDING, needing_memory("the model's network"):
                if isinstance(stored := self._parts, StoredModel):
                    with stored.held.on_disk() as folder:
                        self._parts = Network.read(folder, stored.config, self.tokenizer)
        return cast("Network", self._parts)

    @property
    def backbone(self) -> Backbone:
        return self.network.backbone

    @backbone.setter
    def backbone(self, backbone: Backbone) -> None:
        self.network.backbone, self._exact = backbone, False

    @property
    def task(self) -> Task:
        return self.network.task

    @task.setter
    def task(self, task: Task) -> None:
        self.network.task = task

    @property
    def parser(self) -> Parser | None:
        return self.backbone.parser if self.is_built else None

    @parser.setter
    def parser(self, parser: Parser | None) -> None:
        self.backbone.parser = parser

    @property
    def precision(self) -> str:
        """Of the matrix products in `encode`, or a matcher's, on a CPU: "float32", or "int16" for the compiled path.

        It can be set.
        """
        return "int16" if self._precision == "int16" else "float32"

    @precision.setter
    def precision(self, name: str) -> None:
        if name not in ("int16", "float32"):
            raise UserError(f"The precision is {name!r}; choose int16 or float32.")
        if name == "int16" and self.is_built and not self.network.compiles:
            raise UserError(
                "int16 is for wordpiece words under an encoder that has a compiled form, such as gated-conv or "
                "role-binding; use float32 for this model."
            )
        self._precision = cast(Precision, name)

    @property
    def compiled(self) -> CompiledBackbone | None:
        """What `encode` runs, if it takes the compiled path now."""
        chosen = self._precision == "int16" or (self._precision == "auto" and self._exact)
        return self._parts.compiled() if chosen else None

    @property
    def training(self) -> bool:
        return self.is_built and self.network.training

    def train(self, mode: bool = True) -> Self:
        if mode and self._precision == "auto":
            self._precision = "float32"
        if mode or self.is_built:
            self.network.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def to(self, *arguments: Any, **options: Any) -> Self:
        """As `nn.Module.to`. Staying on the CPU builds no network."""
        if self.is_built or [*map(str, arguments), *map(str, options.values())] != ["cpu"]:
            self.network.to(*arguments, **options)
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    @property
    def components(self) -> list[ModelComponent]:
        return self.network.components

    @property
    def size(self) -> int:
        """The dimensions of a sentence's vector."""
        return self._parts.size

    @property
    def labels(self) -> list[str]:
        """Those that `predict` chooses among."""
        return self.config.labels

    @property
    def parameter_count(self) -> int:
        """How many parameters it has, without the word vectors and the parser."""
        weights = (weight for part in (self.backbone.encoder, self.task) for weight in part.state_dict().values())
        return sum(weight.numel() for weight in weights if weight.is_floating_point())

    @property
    def abilities(self) -> set[Ability]:
        """What it can give, such as "vectors" or "phrases". Asked for anything else, it raises `UserError`."""
        return set(self._parts.abilities)

    @property
    def reads_columns(self) -> bool:
        """Whether it reads a row's `columns` apart. Any other gets the texts joined."""
        return self._parts.reads_columns

    @property
    def private(self) -> bool:
        """Whether it learned from a user's text, or started from a model that did."""
        return bool(self.about.get("private"))

    @property
    def supervised_on_phrases(self) -> bool:
        """Whether its corpus labelled phrases, and it learned from them."""
        scored = any("phrase_accuracy" in metrics for metrics in self.about.get("metrics", {}).values())
        return "parses" in self.abilities or (scored and bool(self.config.task.get("phrases", 1)))

    @property
    def matcher(self) -> Matcher:
        """Of a model that compares texts word by word. Its `scores(pairs)` gives an array, faster than `predict`."""
        self.require("matching")
        if compiled := self._precision == "int16" and self._parts.judge():
            return Matcher(self.tokenizer, compiled, self.unreadable, self._parts.in_parallel)
        return Matcher(self.tokenizer, partial(cast(Any, self.task).judge, self.backbone), self.unreadable)

    def require(self, ability: Ability) -> None:
        if ability not in self.abilities:
            raise refusal(self.config.encoder["name"], ability)

    def validate(self, tokens: Sequence[str]) -> str | None:
        """Why a text can have no label, as the rest of a sentence about it."""
        return self._parts.validate(tokens)

    def encode(
        self, texts: Iterable[str], normalize: bool = False, batch_size: int | None = None
    ) -> NDArray[np.float32]:
        """A float32 row for each text, of length 1 with `normalize`. At most `batch_size` are encoded at a time.

        A blank text is refused; one over the length limit is cut, with a warning.
        """
        texts = list(as_texts(texts))
        parts = [self.encode_untokenized(texts[run]) for run in cut_by_count(len(texts), batch_size)]
        vectors, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        if (others := np.flatnonzero(counts == 0).tolist()) or not texts:
            rest = tokenized(self.tokenizer, [texts[index] for index in others], places=others)
            for run in cut_by_count(len(rest), batch_size):
                vectors[others[run]] = self.encode_tokens(rest[run])
        return unit_length(vectors) if normalize else vectors

    def encode_untokenized(self, texts: Sequence[str]) -> tuple[NDArray[np.float32], Indices]:
        """`encode_plain` at the model's own limit, for a tree model too."""
        if self.is_built and self.backbone.reads_text(self.tokenizer):
            return self.backbone.encode_plain(texts, self.tokenizer)
        return self.encode_plain(texts, self.tokenizer.max_tokens)

    def encode_plain(self, texts: Sequence[str], max_tokens: int) -> tuple[NDArray[np.float32], Indices]:
        """The vectors that the compiled path can give with no tokenizer, and each text's count of tokens.

        The count is 0, and the row unfilled, for any other text: so for any that is blank or over `max_tokens`.
        """
        if type(self.tokenizer) is BasicTokenizer and (compiled := self.compiled):
            most = ONE_PASS if self.tokenizer.reads_documents else self.tokenizer.max_tokens
            return compiled.encode_plain(texts, min(max_tokens, most))
        return np.empty((len(texts), self.size), np.float32), np.zeros(len(texts), np.int64)

    def similarity(self, first: Comparable, second: Comparable | None = None) -> Any:
        """The cosines, [len(first), len(second)], between texts or between vectors that `encode` gave.

        A lone text or vector has no axis, so two of them give a number. By default `second` is `first`.
        """
        left = self._directions(first)
        cosines = (left @ (left if second is None else self._directions(second)).T).clip(-1, 1)
        return cosines if cosines.ndim else float(cosines)

    def _directions(self, given: Comparable) -> NDArray[np.float32]:
        if isinstance(given, str):
            return self.encode([given], normalize=True)[0]
        if not (isinstance(given, np.ndarray) and given.dtype.kind in "fi"):
            return self.encode(cast(Iterable[str], given), normalize=True)
        if given.ndim not in (1, 2) or given.shape[-1] != self.size:
            raise UserError(
                f"This model's vectors have {self.size} numbers, and these the shape {given.shape}; give texts."
            )
        return unit_length(given)

    def encode_tokens(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """`encode` for texts that `tokenizer` has already split."""
        return self._encode_tokens(self.compiled, texts)

    def _encode_tokens(self, compiled: CompiledBackbone | None, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        if compiled and all(map(len, texts)):
            if self.tokenizer.reads_documents and max(map(len, texts), default=0) > ONE_PASS:
                return by_windows(compiled.encode_tokens, texts)
            return compiled.encode_tokens(texts)
        vectors = np.empty((len(texts), self.size), np.float32)
        with self._inferring("vectors"):
            for run, sentences in self._batches(texts):
                vectors[run] = self.backbone(sentences).vectors.float().cpu().numpy()
        return vectors

    def predict(self, texts: Iterable[Any], threshold: float | None = None, explain: bool = False) -> list[Prediction]:
        """For each text its `label`, `probabilities` and `tokens`; from a tree model, also `phrases` and `tree`.

        Under a `threshold`, a model whose likeliest label falls short of it abstains: `label` is None. One that
        learned several labels a row gives `labels` instead, and one that learned a number gives `score` alone.

        On a text that it cannot read, such as one in another language, a model gives no label or score, but a `reason`.

        One that learned from a table also takes its rows, as dicts or a frame. With several `columns`, `table/classify`
        takes nothing else. Each row must have every column, though any may be None.

        A parser gives those without probabilities, and `tags`.

        A relation model takes texts with marks, and adds their `entities` and the `constituent` over both.

        A model that learned from pairs takes pairs of texts. It adds `second_tokens`; `score` if it grades them; and
        if it attends between them, an `alignment` with a row over the first's tokens for each of the second's.
        A matcher gives `score` with no label, and each text's `differences` from the other, as spans of characters.

        `explain` adds an `explanation`: each sentence's label, the `reasons` that decided the whole, and the `turns` of
        a negation or a "but", as spans of characters. Such results draw themselves in Jupyter.
        """
        check_threshold(threshold)
        items: list[Any]
        if "pairs" in self.abilities:
            both = list(unpaired(texts))
            items = list(zip(both[::2], both[1::2], strict=True))
            results = self.predict_pair_tokens(tokenized(self.tokenizer, both, per_item=2))
        elif self.columns:
            items = as_items(texts, self.columns)
            rows = tokenized_rows(self.columns, self.tokenizer, items, joined=not self.reads_columns)
            results = self.predict_tokens(rows)
        else:
            items = as_plain_texts(as_items(texts, column := named_in(self.about)), column)
            tokens: list[Any] = scanned_tokens(self.tokenizer, items) if self._compiled_head() else [None] * len(items)
            others = [index for index, found in enumerate(tokens) if found is None]
            rest = tokenized(self.tokenizer, [items[index] for index in others], places=others)
            for index, found in zip(others, rest, strict=True):
                tokens[index] = found
            results = self.predict_tokens(tokens)
        if threshold is not None:
            results = [decided(result, threshold) for result in results]
        if not explain:
            return results
        from semcomp.explanations.explain import explained
        from semcomp.explanations.notebook import Explanations

        return Explanations(map(partial(explained, self), items, results))

    def predict_pair_tokens(self, texts: Sequence[Sequence[str]], abstain: bool = True) -> list[Prediction]:
        """Each pair is two neighbours among `texts`."""
        self.require("pairs")
        if self._parts.matches:
            return self.matcher.predict(texts, abstain)
        firsts, seconds, results = texts[::2], texts[1::2], []
        with self._inferring("pairs"):
            for run in cut_pairs([len(first) + len(second) for first, second in zip(firsts, seconds, strict=True)]):
                results += self.task.predict(self.backbone, self._sentences([*firsts[run], *seconds[run]]))
        return self._abstaining(results, texts, 2) if abstain else results

    def predict_tokens(self, texts: Sequence[Sequence[str]], abstain: bool = True) -> list[Prediction]:
        """Unless it may `abstain`, it answers on texts that it cannot read too."""
        if answers := self.answers(texts, abstain=abstain):
            return answers.predictions(texts)
        with self._inferring(needed("labels", self.abilities)):
            self._require_valid(texts)
            results = [one for _, batch in self._batches(texts) for one in self.task.predict(self.backbone, batch)]
        return self._abstaining(results, texts, 1) if abstain else results

    def answers(
        self, texts: Sequence[Sequence[str]], threshold: float | None = None, abstain: bool = True
    ) -> Answers | None:
        """`predict_tokens` as arrays, with no dict for each text. None unless it has a head on the compiled path."""
        if not (all(map(len, texts)) and (head := self._compiled_head())):
            return None
        check_threshold(threshold)
        self._require_valid(texts)
        answers: Answers = head.answers(texts, partial(self._encode_tokens, self._parts.compiled()), threshold)
        return answers.abstaining(self.unreadable(texts)) if abstain else answers

    def _compiled_head(self) -> Any:
        return None if self._precision == "float32" else self._parts.head()

    def _require_valid(self, texts: Sequence[Sequence[str]]) -> None:
        for index, problem in enumerate(map(self._parts.validate, texts)):
            if problem:
                raise UserError(f"The {'row' if self.columns else 'text'} at index {index} {problem}.")

    def phrases(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """From a tree model, each text's `tokens`, its `phrases`, and their `vectors`, of which the last is its own."""
        return self.phrases_of_tokens(tokenized(self.tokenizer, texts))

    def phrases_of_tokens(self, texts: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
        results = []
        with self._inferring("phrases"):
            for _, batch in self._batches(texts):
                encoded = self.backbone(batch)
                batch = replace(batch, forest=encoded.forest or batch.forest)
                nodes = np.split(encoded.nodes.float().cpu().numpy().copy(), batch.trees.offsets[1:-1])
                results += [
                    {"tokens": batch[i], "phrases": batch.spans(i), "vectors": rows} for i, rows in enumerate(nodes)
                ]
        return results

    def states(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """From a model with a state at each word, each text's `tokens`, and their `vectors` as a matrix."""
        results = []
        with self._inferring("states"):
            for _, batch in self._batches(tokenized(self.tokenizer, texts)):
                states = np.split(self.backbone(batch).tokens.float().cpu().numpy(), batch.offsets[1:-1])
                results += [{"tokens": batch[i], "vectors": rows} for i, rows in enumerate(states)]
        return results

    def generate(self, texts: Iterable[str] | None = None, **settings: Any) -> list[Prediction]:
        """From a model with a decoder: for each text, or for none, results with a `text` and its `log_probability`.

        `settings` are those of `Decoding`, such as `how="beam"`. A result's `source` is the index of its text.
        """
        with self._inferring("text"):
            given = None if texts is None else [self._sentences([one]) for one in tokenized(self.tokenizer, texts)]
            return cast("GenerationTask", self.task).generate(self.backbone, given, _decoding(settings))

    def interpolate(self, first: str, second: str, steps: int = 5, **settings: Any) -> list[Prediction]:
        """What is decoded at `steps` even points on the line between two texts' codes, each with its `share`."""
        with self._inferring("text"):
            self.require("vectors")
            ends = self._sentences(tokenized(self.tokenizer, [first, second]))
            return cast("GenerationTask", self.task).interpolate(self.backbone, ends, steps, _decoding(settings))

    def outcomes(self, rows: pa.Table) -> Outcomes:
        """Score shard rows; `task.metrics` sums the result up."""
        return self.network.outcomes(rows)

    def loss(self, batch: Any) -> Loss:
        """The task's loss on a batch that it has read, with each auxiliary loss that the task has not added itself."""
        return self.network.loss(batch)

    def save(self, folder: Location) -> None:
        """Write a model folder that `semcomp.load` opens, in place of any model that was there."""
        require_torch("Saving a model")
        from semcomp.serialization.saving import save_model

        save_model(self, as_path(folder))

    def save_in_run(self, run: AnyPath) -> None:
        """Write `run/model`, and beside it the `seen` of a private model, which would confirm a guessed sentence."""
        from semcomp.serialization.saving import save_seen

        save_seen(self, run)
        self.save(run / "model")

    def with_normalizer(self, version: int) -> Model:
        """A copy that reads text as that version does, unknown words included. Version 0 is no normaliser."""
        other = deepcopy(self)
        other.config = replace(self.config, tokenizer=self.config.tokenizer | {NORMALIZER: version})
        other.tokenizer = TOKENIZERS.build(other.config.tokenizer)
        other.tokenizer.keeps_text = self.tokenizer.keeps_text
        other._parts = other._parts.reading_by(other.tokenizer)
        return other

    def parts_with_files(self) -> list[HasFiles]:
        """Beside the token embedding and the parser, those that may `save` and `restore` files of their own."""
        return self.network.parts_with_files()

    def _sentences(self, texts: Sequence[Sequence[str]]) -> Sentences:
        parser = self.parser if self.backbone.encoder.needs_trees else None
        sentences = Sentences.of(texts, parser.parse(texts) if parser else None)
        return replace(sentences, cells=list(map(self.columns.cells_of, texts))) if self.columns else sentences

    def _batches(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[slice, Sentences]]:
        return ((run, self._sentences(texts[run])) for run in cut_by_tokens([len(tokens) for tokens in texts]))

    def _inferring(self, ability: Ability) -> AbstractContextManager[object]:
        """For work that the network does."""
        self.require(ability)
        return self.network.inference_mode()

    def _knows(self, words: Sequence[str]) -> list[bool]:
        """Each part is asked of the words that those before it do not know."""
        unknown = set(words)
        for part in self._parts.components:
            unknown.difference_update(compress(asked := list(unknown), part.knows(asked)))
        return [word not in unknown for word in words]


def _decoding(settings: dict[str, Any]) -> Any:
    from semcomp.decoding.search import Decoding

    return checked(Decoding, settings)
