"""Montague semantics: a grammar turns a sentence into formulas, and a model says which of them are true."""

from semcomp.logic.grammar import FRAGMENT, read_grammar
from semcomp.logic.interpretation import Reading, interpret
from semcomp.logic.world import PETS, read_world

__all__ = ["FRAGMENT", "PETS", "Reading", "interpret", "read_grammar", "read_world"]
