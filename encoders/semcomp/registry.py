"""Names for the parts of a recipe: the built-in ones, and those that other packages add by entry points."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import Field

from semcomp.config import ComponentSpec, Config, checked
from semcomp.errors import UserError, unknown
from semcomp.serialization.unpackaged import find_class, is_class_name


@dataclass(frozen=True)
class Registry:
    """The parts of one kind. A part's module is imported only when the part is used."""

    section: str
    group: str
    built_in: Mapping[str, str]
    base: str
    """The class that they all subclass."""

    def _entries(self) -> dict[str, EntryPoint]:
        added = {entry.name: entry for entry in entry_points(group=self.group)}
        return added | {name: EntryPoint(name, target, self.group) for name, target in self.built_in.items()}

    def names(self) -> list[str]:
        return sorted(self._entries())

    def find(self, name: str) -> Any:
        """The class that goes by `name`, which may be `module:Class`."""
        if name in self.built_in:
            return EntryPoint(name, self.built_in[name], self.group).load()
        if is_class_name(name):
            if not issubclass(kind := find_class(name), base := EntryPoint(name, self.base, self.group).load()):
                raise UserError(f"{name} cannot be the {self.section}, for it is no {base.__name__}; subclass that.")
            return kind
        entries = self._entries()
        if name not in entries:
            raise unknown(f"installed {self.section}", name, entries)
        return entries[name].load()

    def resolve(self, part: object) -> tuple[Any, Any]:
        """The class and the checked settings of a part, given by its name alone or as a mapping."""
        if isinstance(part, str):
            part = {"name": part}
        if not isinstance(part, Mapping) or not isinstance(part.get("name"), str):
            raise UserError(f"The setting {self.section!r} needs a name; choose one of {', '.join(self.names())}.")
        kind = self.find(part["name"])
        return kind, checked(kind.Config, {key: part[key] for key in part if key != "name"}, self.section)

    def complete(self, part: Any) -> ComponentSpec:
        """The part with every default written out, so that a later change of defaults cannot alter it."""
        _, config = self.resolve(part)
        return {"name": part if isinstance(part, str) else part["name"], **config.model_dump(mode="json")}

    def build(self, part: object, *arguments: object) -> Any:
        kind, config = self.resolve(part)
        return kind(config, *arguments)


NORMALIZER = "normalizer_version"
NEWEST_NORMALIZER = 2


class _NormalizerConfig(Config):
    normalizer_version: int = Field(NEWEST_NORMALIZER, ge=0, le=NEWEST_NORMALIZER)


class TokenizerRegistry(Registry):
    """Every tokenizer has the setting `normalizer_version`, whatever its `Config` holds; by default the newest."""

    def resolve(self, part: object) -> tuple[Any, Any]:
        if isinstance(part, Mapping):
            part = {key: part[key] for key in part if key != NORMALIZER}
        return super().resolve(part)

    def complete(self, part: Any) -> ComponentSpec:
        given = {NORMALIZER: part[NORMALIZER]} if isinstance(part, Mapping) and NORMALIZER in part else {}
        return super().complete(part) | checked(_NormalizerConfig, given, self.section).model_dump()

    def build(self, part: Any, *arguments: object) -> Any:
        tokenizer = super().build(part, *arguments)
        version = NEWEST_NORMALIZER if isinstance(part, str) else part.get(NORMALIZER, NEWEST_NORMALIZER)
        if version not in range(NEWEST_NORMALIZER + 1):
            raise UserError(f"The tokenizer has {NORMALIZER}={version}, which this semcomp lacks; upgrade it.")
        tokenizer.normalizer_version = version
        return tokenizer


TOKENIZERS = TokenizerRegistry(
    "tokenizer",
    "semcomp.tokenizers",
    {
        "treebank": "semcomp.text.tokens:TreebankTokenizer",
        "tweet": "semcomp.text.tokenizers.tweets:TweetTokenizer",
        "basic": "semcomp.text.tokenizers.basic:BasicTokenizer",
        "runs": "semcomp.text.tokenizers.runs:RunTokenizer",
        "marked": "semcomp.text.marks:MarkedTokenizer",
        "whitespace": "semcomp.text.tokenizers.whitespace:WhitespaceTokenizer",
    },
    "semcomp.text.tokens:Tokenizer",
)
WORDS = Registry(
    "words",
    "semcomp.words",
    {
        "table": "semcomp.embeddings.table:WordTable",
        "contextual": "semcomp.models.transformer.contextual:ContextualWords",
        "counts": "semcomp.embeddings.counts:CountVectors",
        "wordpiece": "semcomp.embeddings.wordpiece:WordPieces",
        "idf-wordpiece": "semcomp.embeddings.idf_pieces:IdfPieces",
        "char-bilstm": "semcomp.models.subword.char_bilstm:CharBiLSTM",
        "char-cnn": "semcomp.models.subword.char_cnn:CharCNN",
        "bpe": "semcomp.models.subword.pieces:BPE",
        "char-ngrams": "semcomp.models.subword.pieces:CharNGrams",
        "morphemes": "semcomp.models.subword.morphemes:Morphemes",
        "none": "semcomp.embeddings.embedding:NoEmbedding",
    },
    "semcomp.embeddings.embedding:TokenEmbedding",
)
_MODELS = {
    "average": "bag.average:Average",
    "saturating-bag": "bag.saturating:SaturatingBag",
    "ngrams": "bag.ngrams:NGrams",
    "mitchell-lapata": "bag.mitchell_lapata:MitchellLapata",
    "none": "bag.nothing:NoEncoder",
    "rvnn": "recursive.rvnn:RvNN",
    "mv-rnn": "recursive.mv_rnn:MVRNN",
    "rntn": "recursive.rntn:RNTN",
    "tree-lstm": "recursive.tree_lstm:TreeLSTM",
    "s-lstm": "recursive.s_lstm:SLSTM",
    "balanced-tree-lstm": "recursive.balanced:BalancedTreeLSTM",
    "rnn": "recurrent.rnn:RNN",
    "lstm": "recurrent.lstm:LSTM",
    "peephole-lstm": "recurrent.peephole_lstm:PeepholeLSTM",
    "gru": "recurrent.gru:GRU",
    "bilstm": "recurrent.lstm:BiLSTM",
    "bigru": "recurrent.gru:BiGRU",
    "combined": "recurrent.combined:Combined",
    "nse": "recurrent.nse:NSE",
    "role-binding": "recurrent.role_binding:RoleBinding",
    "cnn": "convolutional.cnn:CNN",
    "dcnn": "convolutional.dcnn:DCNN",
    "bytenet": "convolutional.bytenet:ByteNet",
    "gated-conv": "convolutional.gated:GatedConv",
    "tree-cnn": "convolutional.tree_cnn:TreeCNN",
    "characters": "convolutional.characters:CharacterNetwork",
    "spinn": "shift_reduce.spinn:SPINN",
    "spinn-pi": "shift_reduce.spinn:ParsedSPINN",
    "rl-spinn": "shift_reduce.rl_spinn:RLSPINN",
    "merged-rntn": "phrase_lexicon.merged_rntn:MergedRNTN",
    "dag-lstm": "phrase_lexicon.dag_lstm:DAGLSTM",
    "autoencoder": "autoencoding.plain:Autoencoder",
    "recursive-autoencoder": "autoencoding.recursive:RecursiveAutoencoder",
    "greedy-autoencoder": "autoencoding.greedy:GreedyAutoencoder",
    "pcfg": "parsing.pcfg:PCFG",
    "greedy-rvnn": "parsing.greedy_rvnn:GreedyRvNN",
    "cvg": "parsing.cvg:CVG",
    "esim": "attentive.esim:ESIM",
    "tree-esim": "attentive.him:TreeESIM",
    "him": "attentive.him:HIM",
    "decomposable": "attentive.decomposable:Decomposable",
    "lstm-attention": "attentive.lstm_attention:LSTMAttention",
    "match-lstm": "attentive.match_lstm:MatchLSTM",
    "lstmn": "attentive.lstmn:LSTMN",
    "nti": "attentive.nti:NTI",
    "reread-lstm": "attentive.reread_lstm:RereadLSTM",
    "btree-lstm": "attentive.btree_lstm:BTreeLSTM",
    "word-match": "attentive.word_match:WordMatch",
    "transformer": "transformer.frozen:FrozenTransformer",
}
ENCODERS = Registry(
    "encoder",
    "semcomp.encoders",
    {name: f"semcomp.models.{to}" for name, to in _MODELS.items()},
    "semcomp.models.encoder:Encoder",
)
TASKS = Registry(
    "task",
    "semcomp.tasks",
    {
        "classify": "semcomp.tasks.classification.classify:Classify",
        "linear-head": "semcomp.tasks.head.linear_head:LinearHead",
        "naive-bayes": "semcomp.tasks.counting.naive_bayes:NaiveBayes",
        "svm": "semcomp.tasks.counting.svm:SVM",
        "majority": "semcomp.tasks.counting.majority:Majority",
        "pmi": "semcomp.tasks.counting.pmi:PMI",
        "classify-pairs": "semcomp.tasks.pairs.pair_task:ClassifyPairs",
        "ensemble": "semcomp.tasks.pairs.ensemble:Ensemble",
        "relatedness": "semcomp.tasks.pairs.relatedness:Relatedness",
        "match": "semcomp.tasks.matching.match:Match",
        "relations": "semcomp.tasks.relations.relations:Relations",
        "relation-features": "semcomp.tasks.relations.features:RelationFeatures",
        "lexical": "semcomp.tasks.pairs.lexical:Lexical",
        "count-rules": "semcomp.tasks.parsing.parsing:CountRules",
        "max-margin": "semcomp.tasks.parsing.parsing:MaxMargin",
        "contrastive": "semcomp.tasks.retrieval.contrastive:Contrastive",
        "language-model": "semcomp.tasks.generation.language_model:LanguageModel",
        "seq2seq": "semcomp.tasks.generation.seq2seq:Seq2Seq",
        "skip-thought": "semcomp.tasks.generation.skip_thought:SkipThought",
        "vae": "semcomp.tasks.generation.vae:VAE",
        "reconstruct": "semcomp.tasks.self_supervised.reconstruct:Reconstruct",
        "co-occurrence": "semcomp.tasks.counting.co_occurrence:CoOccurrence",
        "distill-syntax": "semcomp.tasks.distillation.distill_syntax:DistillSyntax",
        "distill": "semcomp.tasks.distillation.distill:Distill",
        "rebuild-words": "semcomp.tasks.self_supervised.rebuild_words:RebuildWords",
        "rank-windows": "semcomp.tasks.self_supervised.rank_windows:RankWindows",
    },
    "semcomp.tasks.task:Task",
)
TRAINED = "trained"
PARSERS = Registry(
    "parser",
    "semcomp.parsers",
    {
        "balanced": "semcomp.parsers.balanced:BalancedParser",
        "built-in": "semcomp.parsers.spans:SpanParser",
        "stanza": "semcomp.parsers.stanza:StanzaParser",
        TRAINED: "semcomp.serialization.trained_parser:TrainedParser",
    },
    "semcomp.parsers.parser:Parser",
)


def components_of(parts: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    """The class and the settings of the token embedding, the encoder and the task of a recipe or a model's config."""
    return [registry.resolve(parts[registry.section]) for registry in (WORDS, ENCODERS, TASKS)]
