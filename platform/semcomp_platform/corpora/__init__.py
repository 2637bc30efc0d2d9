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
    },
)
