"""From the ClearNLP relations of spaCy's English pipelines to UD's, in which content words are the heads."""

from semcomp.syntax.words import Parse

_RENAMED = {
    "ROOT": "root",
    "dobj": "obj",
    "dative": "iobj",
    "nsubjpass": "nsubj:pass",
    "auxpass": "aux:pass",
    "poss": "nmod:poss",
    "neg": "advmod",
    "relcl": "acl:relcl",
    "prt": "compound:prt",
    "npadvmod": "obl:npmod",
    "oprd": "xcomp",
    "acomp": "xcomp",
    "attr": "xcomp",
    "predet": "det:predet",
    "preconj": "cc:preconj",
    "quantmod": "advmod",
}
_NOMINAL = ("NOUN", "PROPN", "PRON", "NUM")


def _children(parse: Parse, head: int, *relations: str) -> list[int]:
    return [i for i, word in enumerate(parse) if word.head == head and word.relation in relations]


def _promote(parse: Parse, child: int, relation: str, demoted: str) -> None:
    """The child takes its head's place and dependents, and the head becomes one of them."""
    old = parse[child].head
    for word in parse:
        if word.head == old:
            word.head = child
    parse[child].head, parse[child].relation = parse[old].head, relation
    parse[old].head, parse[old].relation = child, demoted


def _prepositions(parse: Parse) -> None:
    """From the right, so that in "out of it" the first finds its object in the place of the second."""
    for index, word in reversed(list(enumerate(parse))):
        inner = ("obl", "nmod") if word.pos == "ADP" else ()
        objects = _children(parse, index, "pobj", "pcomp") or _children(parse, index, *inner)
        if word.head < 0 or not objects:
            continue
        of_noun = parse[word.head].pos in _NOMINAL
        if parse[objects[0]].pos in ("VERB", "AUX"):
            _promote(parse, objects[0], "acl" if of_noun else "advcl", "mark")
        else:
            relation = {"agent": "obl:agent", "conj": "conj"}.get(word.relation, "nmod" if of_noun else "obl")
            _promote(parse, objects[0], relation, "case")


def _copulas(parse: Parse) -> None:
    for index, word in enumerate(parse):
        if word.lemma != "be" or word.relation in ("aux", "auxpass", "cop"):
            continue
        if _children(parse, index, "expl"):
            for subject in _children(parse, index, "attr"):
                parse[subject].relation = "nsubj"
            continue
        places = [i for i in _children(parse, index, "obl", "advmod") if i > index]
        places = [i for i in places if parse[i].relation == "obl" or _children(parse, i, "obl")]
        if predicates := _children(parse, index, "attr", "acomp") or places:
            _promote(parse, predicates[0], word.relation, "cop")


def _coordination(parse: Parse) -> None:
    """Every conjunct hangs from the first, and a conjunction or a comma from the conjunct after it."""
    for index, word in enumerate(parse):
        if word.relation == "conj":
            for mark in _children(parse, word.head, "cc", "punct"):
                if word.head < mark < index and parse[mark].pos in ("CCONJ", "PUNCT") and parse[mark].tag != "HYPH":
                    between = (other for other in parse[mark + 1 : index] if other.head == word.head)
                    if all(other.relation in ("cc", "punct") for other in between):
                        parse[mark].head = index
    for word in parse:
        while word.relation == "conj" and parse[word.head].relation == "conj":
            word.head = parse[word.head].head


def to_universal(parse: Parse) -> Parse:
    """In place."""
    for word in parse:
        # Their nmod stands before its noun, and has no preposition.
        word.relation = "compound" if word.relation == "nmod" else word.relation
    _prepositions(parse)
    _copulas(parse)
    _coordination(parse)
    for word in parse:
        word.relation = _RENAMED.get(word.relation, word.relation)
    return parse
