"""Corpora: the built-in ones, and those that other packages add under the entry point group `semcomp.corpora`."""

from semcomp.registry import Registry

CORPORA = Registry(
    "corpus",
    "semcomp.corpora",
    {
        "sst": "semcomp_platform.corpora.sst:SST",
        "sst-binary": "semcomp_platform.corpora.sst:BinarySST",
        "synthetic": "semcomp_platform.corpora.synthetic:Synthetic",
        "table": "semcomp_platform.corpora.table:Table",
        "tweets": "semcomp_platform.corpora.tweets:Tweets",
        "pairs": "semcomp_platform.corpora.pairs:Pairs",
        "graded-pairs": "semcomp_platform.corpora.pairs:GradedPairs",
        "text-pairs": "semcomp_platform.corpora.pairs:TextPairs",
        "books": "semcomp_platform.corpora.books:Books",
        "sentences": "semcomp_platform.corpora.sentences:SentenceCorpus",
        "word-vectors": "semcomp_platform.corpora.word_vectors:WordVectors",
        "ag-news": "semcomp_platform.corpora.ag_news:AGNews",
        "treebank": "semcomp_platform.corpora.treebank:Treebank",
        "craft": "semcomp_platform.corpora.treebank:CRAFT",
        "semeval2010-task8": "semcomp_platform.corpora.relations:Task8",
        "marked-table": "semcomp_platform.corpora.relations:MarkedTable",
        "snli": "semcomp_platform.corpora.inference:SNLI",
        "multinli": "semcomp_platform.corpora.inference:MultiNLI",
        "sick": "semcomp_platform.corpora.pair_sets:SICK",
        "mrpc": "semcomp_platform.corpora.pair_sets:MRPC",
    },
)
