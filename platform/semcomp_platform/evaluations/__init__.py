"""What an encoder can be scored on: the built-in sets, and those added under the entry point `semcomp.evaluations`."""

from semcomp.registry import Registry

_BUILT_IN = {
    "mr": "transfer:MR",
    "cr": "transfer:CR",
    "subj": "transfer:SUBJ",
    "mpqa": "transfer:MPQA",
    "trec": "transfer:TREC",
    "sst2": "transfer:SST2",
    "sst5": "transfer:SST5",
    "mrpc": "transfer:MRPC",
    "sick-entailment": "sick:Entailment",
    "sick-relatedness": "sick:Relatedness",
    "stsb": "similarity:STSB",
    "sick": "sick:Similarity",
    "wordsim353": "similarity:WordSim",
    "simlex999": "similarity:SimLex",
    "rare-words": "similarity:RareWords",
    "semantoneg": "semantoneg:SemAntoNeg",
    "paws": "paws:PAWS",
    "monli": "monli:MoNLI",
    "shuffle": "shuffle:Shuffle",
    "sst-analysis": "sentiment:Analysis",
    "sst-trees": "trees:Trees",
    "sst-robustness": "robustness:OnSST",
    "mitchell-lapata": "mitchell_lapata:MitchellLapata",
    "mrpc-pooling": "pooling:DynamicPooling",
    "monli-verdicts": "monli:OwnVerdicts",
    "labelled": "own_files:Labelled",
    "labelled-pairs": "own_files:LabelledPairs",
    "labelled-robustness": "robustness:OnTable",
    "scored-pairs": "own_files:ScoredPairs",
}
# Their settings are a corpus's, as in --set corpus.text=body.
EVALUATIONS = Registry("corpus", "semcomp.evaluations", {name: f"{__name__}.{to}" for name, to in _BUILT_IN.items()})
SUITES = ("transfer", "similarity", "composition", "sentiment", "trees", "robustness", "inference", "all")


def members(suite: str) -> list[str]:
    suites = SUITES if suite == "all" else (suite,)
    return [
        name for name in dict.fromkeys([*_BUILT_IN, *EVALUATIONS.names()]) if EVALUATIONS.find(name).suite in suites
    ]
