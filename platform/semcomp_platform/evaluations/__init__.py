"""What an encoder can be scored on, in suites."""

from semcomp_platform.registry import EVALUATIONS

SUITES: tuple[str, ...]
SUITES = ("transfer", "similarity", "composition", "sentiment", "trees", "robustness", "inference", "search")
SUITES += ("languages", "all")
PROBED = {"sst": ("labels", "sst5"), "sst-binary": ("labels", "sst2"), "table": ("labels", "labelled")}
PROBED |= {"targets": PROBED["table"]}
PROBED |= {"pairs": ("pairs", "labelled-pairs"), "graded-pairs": ("pairs", "scored-pairs")}
"""For a corpus: the ability that it calls for, and the probe that is scored instead when a model lacks that."""


def members(suite: str) -> list[str]:
    """`all` is of English sentences. It leaves out `search`, whose documents would take longer than all the rest."""
    suites = set(SUITES) - {"search", "languages"} if suite == "all" else {suite}
    return [
        name
        for name in dict.fromkeys([*EVALUATIONS.built_in, *EVALUATIONS.names()])
        if EVALUATIONS.find(name).suite in suites
    ]
