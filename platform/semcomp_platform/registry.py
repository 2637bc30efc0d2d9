"""Names for corpora and evaluations: the built-in ones, and those that other packages add by entry points."""

from semcomp.errors import UserError
from semcomp.registry import Registry


class Unfit(UserError):
    """The evaluation's files are not at hand, or it does not apply. A suite goes on without it."""


CORPORA = Registry(
    "corpus",
    "semcomp.corpora",
    {
        "sst": "semcomp_platform.corpora.public.sst:SST",
        "sst-binary": "semcomp_platform.corpora.public.sst:BinarySST",
        "synthetic": "semcomp_platform.corpora.public.synthetic:Synthetic",
        "table": "semcomp_platform.corpora.tables.table:Table",
        "targets": "semcomp_platform.corpora.tables.targets:Targets",
        "tweets": "semcomp_platform.corpora.public.tweets:Tweets",
        "pairs": "semcomp_platform.corpora.tables.pairs:Pairs",
        "graded-pairs": "semcomp_platform.corpora.tables.pairs:GradedPairs",
        "text-pairs": "semcomp_platform.corpora.tables.pairs:TextPairs",
        "documents": "semcomp_platform.corpora.tables.documents:Documents",
        "query-pairs": "semcomp_platform.corpora.tables.documents:QueryPairs",
        "books": "semcomp_platform.corpora.public.books:Books",
        "sentences": "semcomp_platform.corpora.public.sentences:SentenceCorpus",
        "broad-mixture": "semcomp_platform.corpora.public.broad_mixture:BroadMixture",
        "pair-mixture": "semcomp_platform.corpora.public.pair_mixture:PairMixture",
        "word-vectors": "semcomp_platform.corpora.public.word_vectors:WordVectors",
        "ag-news": "semcomp_platform.corpora.public.ag_news:AGNews",
        "treebank": "semcomp_platform.corpora.public.treebank:Treebank",
        "craft": "semcomp_platform.corpora.public.treebank:CRAFT",
        "semeval2010-task8": "semcomp_platform.corpora.public.relations:Task8",
        "marked-table": "semcomp_platform.corpora.public.relations:MarkedTable",
        "snli": "semcomp_platform.corpora.public.nli:SNLI",
        "multinli": "semcomp_platform.corpora.public.nli:MultiNLI",
        "sick": "semcomp_platform.corpora.public.pair_sets:SICKCorpus",
        "mrpc": "semcomp_platform.corpora.public.pair_sets:MRPCCorpus",
    },
    "semcomp_platform.corpora.corpus:Corpus",
)
_EVALUATIONS = {
    "mr": "transfer:MR",
    "cr": "transfer:CR",
    "subj": "transfer:SUBJ",
    "mpqa": "transfer:MPQA",
    "trec": "transfer:TREC",
    "sst2": "transfer:SST2",
    "sst5": "transfer:SST5",
    "mrpc": "transfer:MRPC",
    "sick-entailment": "sick:SICKEntailment",
    "sick-relatedness": "sick:SICKRelatedness",
    "stsb": "similarity:STSB",
    "sick": "sick:SICKCosine",
    "wordsim353": "similarity:WordSim",
    "simlex999": "similarity:SimLex",
    "rare-words": "similarity:RareWords",
    "semantoneg": "semantoneg:SemAntoNeg",
    "paws": "paws:PAWS",
    "nevir": "nevir:NevIR",
    "sugarcrepe-pp": "sugarcrepe:SugarCrepe",
    "monli": "monli:MoNLI",
    "shuffle": "shuffle:Shuffle",
    "sst-analysis": "sentiment:Analysis",
    "sst-trees": "trees:Trees",
    "sst-robustness": "robustness:OnSST",
    "mitchell-lapata": "mitchell_lapata:VerbSimilarity",
    "mrpc-pooling": "pooling:DynamicPooling",
    "monli-verdicts": "monli:MoNLIVerdicts",
    "scifact": "retrieval:SciFact",
    "nfcorpus": "retrieval:NFCorpus",
    "stsb-multi": "languages:MultilingualSTSB",
    "sib200": "languages:SIB200",
    "xquad": "languages:XQuAD",
    "retrieval": "retrieval:Retrieval",
    "labelled": "user_tables:LabelledTexts",
    "labelled-pairs": "user_tables:LabelledPairs",
    "labelled-robustness": "robustness:OnTable",
    "scored-pairs": "user_tables:ScoredPairs",
}
# Their settings are a corpus's, as in --set corpus.text=body.
EVALUATIONS = Registry(
    "corpus",
    "semcomp.evaluations",
    {name: f"semcomp_platform.evaluations.{to}" for name, to in _EVALUATIONS.items()},
    "semcomp_platform.evaluations.evaluation:Evaluation",
)
