"""Edits that keep a sentence's meaning. Each changes a tree in place, and says whether it found a place to."""

from collections.abc import Callable
from random import Random

from semcomp.syntax.inflection import FINITE, RELATIVE, agree, auxiliaries, auxiliary, cast, first_verb, inflect
from semcomp.syntax.prepositions import CONVERSES, SYNONYMS
from semcomp.syntax.tree import NOUNS, SUBJECTS, Node

Edit = Callable[[Node, Random], bool]

_NO_PASSIVE = ("have", "be", "get", "become", "lack", "resemble", "mean", "cost")
_PLACED = ("located", "positioned", "situated", "placed", "found", "seen")
_PLACES = frozenset([*CONVERSES, *SYNONYMS, "at", "by", "outside", "against", "between"])


def _sole_subject(clause: Node, *relations: str) -> Node | None:
    """The clause's subject, if it stands before the verb and no other verb shares it."""
    subject = clause.child(*relations)
    shared = any(other.pos == "VERB" and not other.child(*SUBJECTS) for other in clause.children("conj"))
    return subject if subject in clause.left and subject and subject.tag not in RELATIVE and not shared else None


def _is_caption(root: Node) -> bool:
    """A noun phrase with no verb of its own, as in "a dog on the grass"."""
    return root.pos in ("NOUN", "PROPN") and not root.child("cop") and not root.case


def passive(root: Node, chance: Random) -> bool:
    verbs = [word for word in root.words() if word.pos == "VERB" and word.lemma not in _NO_PASSIVE]
    for verb in chance.sample(verbs, len(verbs)):
        subject, patient = _sole_subject(verb, "nsubj"), verb.child("obj")
        if not (subject and patient and patient in verb.right) or verb.child("iobj", "xcomp", "ccomp"):
            continue
        if (first := first_verb(verb)) is not verb and first.lemma == "do":
            verb.replace(first, auxiliary("be", first.tag, "aux:pass"))
        else:
            verb.left.append(auxiliary("be", verb.tag, "aux:pass"))
        verb.replace(patient, cast(subject.copy(), "obl").with_case("by", "obl:agent"))
        verb.replace(subject, cast(patient, "nsubj:pass"))
        agree(inflect(verb, "VBN"))
        return True
    return False


def active(root: Node, chance: Random) -> bool:
    for verb in root.words():
        agent, be = verb.child("obl:agent"), verb.child("aux:pass")
        if agent and be and be.lemma == "be" and (patient := _sole_subject(verb, "nsubj:pass")):
            verb.remove(agent, be)
            verb.replace(patient, cast(agent.with_case("", "nsubj"), "nsubj"))
            verb.right.insert(0, cast(patient, "obj"))
            agree(inflect(verb, be.tag))
            return True
    return False


def clause_of_caption(root: Node, chance: Random) -> bool:
    """ "A man riding" becomes "a man is riding", "a cat on it" "a cat is on it", and "a bed with it" "a bed has it"."""
    if not _is_caption(root) or not (tails := [c for c in root.right if c.relation == "acl" or c.case]):
        return False
    tail = tails[-1]
    place, subject = root.right.index(tail), root.copy()
    after, subject.right = root.right[place + 1 :], subject.right[:place]
    if tail.relation == "acl" and tail.tag in ("VBG", "VBN") and not tail.child("mark", "aux", *SUBJECTS):
        clause = tail
        clause.left.insert(0, auxiliary("be", "VBZ", "aux" if tail.tag == "VBG" else "aux:pass"))
    elif tail.case == "with":
        clause = Node("has", "root", "VERB", "VBZ", chance.choice(["have", "feature", "contain"]))
        clause.right = [tail.with_case("", "obj")]
    elif tail.case in _PLACES:
        clause = tail
        clause.left.insert(0, auxiliary("be", "VBZ", "cop"))
    else:
        return False
    clause.left.insert(0, cast(subject, "nsubj:pass" if clause.tag == "VBN" else "nsubj"))
    clause.right += after
    agree(clause)
    root.become(clause)
    return True


def aspect(root: Node, chance: Random) -> bool:
    """Between "rides", "is riding", and the "riding" of a caption."""
    if root.pos != "VERB" or not _sole_subject(root, "nsubj"):
        return False
    if root.tag in ("VBZ", "VBP") and root.lemma not in _NO_PASSIVE:
        root.left.append(auxiliary("be", root.tag))
        inflect(root, "VBG")
    elif root.tag == "VBG" and [be := first_verb(root)] == auxiliaries(root) and be is root.left[-1]:
        root.remove(be)
        inflect(root, be.tag if be.tag == "VBD" or chance.random() < 0.5 else "VBG")
    else:
        return False
    agree(root)
    return True


def converse(root: Node, chance: Random) -> bool:
    """ "A cat sits behind a dog" becomes "a dog is in front of a cat that sits"."""
    subject = _sole_subject(root, *SUBJECTS)
    if root.case in CONVERSES and subject:
        other = root.copy()
        other.remove(*other.children(*SUBJECTS, "cop", "aux", "punct"))
    elif subject and root.pos == "VERB" and (found := [c for c in root.children("obl") if c.case in CONVERSES]):
        other, rest = found[0], root.copy()
        rest.right = [child for child in rest.right if child.index != other.index]
        rest.replace(rest.children(*SUBJECTS)[0], Node("that", subject.relation, "PRON", "WDT"))
        subject.right.append(cast(rest, "acl:relcl"))
    elif _is_caption(root) and (found := [c for c in root.children("nmod") if c.case in CONVERSES]):
        root.remove(other := found[0])
        subject = root.copy()
    else:
        return False
    cast(subject, "obl").with_case(CONVERSES[other.case], "root")
    subject.left[:0] = [cast(other.with_case("", "nsubj"), "nsubj"), auxiliary("be", "VBZ", "cop")]
    agree(subject)
    root.become(subject)
    return True


def placed(root: Node, chance: Random) -> bool:
    """ "It is on a hill" becomes "it is located on a hill"."""
    if root.case not in _PLACES or not (be := root.child("cop")) or be not in root.left:
        return False
    place, cut = root.copy(), root.left.index(be) + 1
    verb = Node(word := chance.choice(_PLACED), "root", "VERB", "VBN", word, -1, root.left[:cut], [cast(place, "obl")])
    place.left, be.relation = place.left[cut:], "aux:pass"
    root.become(verb)
    return True


def fronted(root: Node, chance: Random) -> bool:
    """A phrase or clause moves from the end to the front, or back."""
    movable = ("obl", "advcl", "obl:tmod") if root.child(*SUBJECTS) else ("nmod",)
    if root.left and (first := root.left[0]).relation in movable:
        root.remove(first, *(mark for mark in root.left[1:2] if mark.form == ","))
        root.right.append(first)
        return True
    if not (phrases := [child for child in root.right if child.relation in movable and child.case != "of"]):
        return False
    root.remove(phrase := chance.choice(phrases))
    root.right = root.right[:-1] if root.right and root.right[-1].form == "," else root.right
    subject = _sole_subject(root, *SUBJECTS)
    if subject and phrase.case in _PLACES and root.pos == "VERB" and not root.right and chance.random() < 0.5:
        root.remove(subject)
        root.left, root.right = [phrase, *root.left], [subject]
    else:
        root.left[:0] = [phrase, Node(",", "punct", "PUNCT")]
    return True


def conjuncts(root: Node, chance: Random) -> bool:
    """Two that "and" or "or" joins change places. What stands before the first alone, as a preposition does, stays."""
    pairs = [(head, child) for head, child in root.arcs() if child.relation == "conj" and head.pos == child.pos]
    if not (pairs := [pair for pair in pairs if all(cc.form in ("and", "or") for cc in pair[1].children("cc"))]):
        return False
    first, second = chance.choice(pairs)
    if second not in first.right or (first.pos == "VERB" and first.tag != second.tag):
        return False
    moving: tuple[str, ...] = ("det", "amod", "compound", "nummod", "nmod:poss", "advmod", "flat")
    moving += (*SUBJECTS, "aux", "aux:pass", "cop") if second.child(*SUBJECTS) else ()
    stop = next((i for i, child in enumerate(first.right) if child.relation == "conj"), 0)
    stays, joins = ([child for child in one.left if child.relation not in moving] for one in (first, second))
    moved = Node(first.form, "conj", first.pos, first.tag, first.lemma, first.index)
    moved.left, moved.right = joins + [c for c in first.left if c.relation in moving], first.right[:stop]
    rest = [moved if child is second else child for child in first.right[stop:]]
    second.left, second.right = stays + [c for c in second.left if c.relation in moving], second.right + rest
    first.become(second)
    return True


def simultaneous(root: Node, chance: Random) -> bool:
    """ "A while B" becomes "B while A"."""
    for clause in root.right:
        mark = clause.child("mark")
        if mark and mark.form in ("while", "as", "whereas") and clause.child(*SUBJECTS) and root.child(*SUBJECTS):
            root.remove(clause)
            clause.remove(mark)
            (main := root.copy()).left.insert(0, mark)
            clause.right.append(cast(main, "advcl"))
            root.become(clause)
            return True
    return False


def _adjectives(root: Node) -> list[tuple[Node, Node]]:
    return [(n, a) for n in root.words() if n.pos == "NOUN" for a in n.left if (a.relation, a.tag) == ("amod", "JJ")]


def relative(root: Node, chance: Random) -> bool:
    """ "A red car" becomes "a car that is red", and "a man riding" "a man that is riding"."""
    phrases = [(n, c) for n, c in root.arcs() if n.pos == "NOUN" and c.relation == "acl" and c.tag in ("VBG", "VBN")]
    if not (phrases := _adjectives(root) + [pair for pair in phrases if not pair[1].left]):
        return False
    noun, phrase = chance.choice(phrases)
    if phrase in noun.left:
        noun.remove(phrase)
        noun.right.insert(0, phrase)
    be = auxiliary("be", "VBZ", {"VBG": "aux", "VBN": "aux:pass"}.get(phrase.tag, "cop"))
    phrase.left[:0] = [Node(chance.choice(["that", "which"]), "nsubj", "PRON", "WDT"), be]
    agree(cast(phrase, "acl:relcl"), noun)
    return True


def predicative(root: Node, chance: Random) -> bool:
    """ "A red car stands" becomes "a car is red and stands"."""
    subject = _sole_subject(root, *SUBJECTS)
    if not subject or root.left[0] is not subject or first_verb(root).tag not in FINITE:
        return False
    if not (adjectives := [adjective for noun, adjective in _adjectives(subject) if noun is subject]):
        return False
    subject.remove(adjective := chance.choice(adjectives))
    root.replace(subject, Node("and", "cc", "CCONJ"))
    adjective.left[:0] = [cast(subject, "nsubj"), auxiliary("be", "VBZ", "cop")]
    adjective.right.append(cast(root.copy(), "conj"))
    agree(adjective)
    root.become(adjective)
    return True


def cleft(root: Node, chance: Random) -> bool:
    """ "Dogs chase cats" becomes "it is cats that dogs chase", or "it is dogs that chase cats"."""
    subject = _sole_subject(root, "nsubj")
    if not subject or root.left[0] is not subject or root.pos != "VERB" or first_verb(root).tag not in FINITE:
        return False
    focus = chance.choice([subject, *root.children("obj") * 2])
    root.remove(focus)
    root.left.insert(0, Node("that", focus.relation, "PRON", "WDT"))
    focus.right.append(cast(root.copy(), "acl:relcl"))
    focus.left[:0] = [Node("it", "expl", "PRON"), auxiliary("be", "VBZ", "cop")]
    root.become(focus)
    return True


def existential(root: Node, chance: Random) -> bool:
    if not _is_caption(root):
        return False
    root.become(Node("is", "root", "VERB", "VBZ", "be", -1, [Node("there", "expl")], [cast(root.copy(), "nsubj")]))
    agree(root)
    return True


def genitive(root: Node, chance: Random) -> bool:
    """Between "the king's son" and "the son of the king"."""
    for noun, owner in root.arcs():
        if owner.relation == "nmod:poss" and owner.right and owner.right[-1].relation == "case":
            owner.right.pop()
            noun.replace(owner, Node("the", "det", "DET"))
            noun.right.insert(0, owner.with_case("of", "nmod"))
            return True
        article = noun.child("det") if (owner.case, owner.pos) == ("of", "PROPN") else None
        if article and article.form == "the" and noun.pos == "NOUN" and not owner.right:
            noun.remove(owner)
            noun.replace(article, owner.with_case("", "nmod:poss"))
            owner.right.append(Node("'s", "case", "PART"))
            return True
    return False


def dative(root: Node, chance: Random) -> bool:
    """ "Gave her a book" becomes "gave a book to her"."""
    for verb, receiver in root.arcs():
        if receiver.relation == "iobj" and receiver.pos in NOUNS and (given := verb.child("obj")) in verb.right:
            verb.remove(receiver)
            verb.right.insert(verb.right.index(given) + 1, receiver.with_case("to", "obl"))
            return True
    return False


def small_words(root: Node, chance: Random) -> bool:
    """Another article, or a preposition's synonym."""
    others = {"det": {"a": ["the"], "an": ["the"]}, "case": SYNONYMS}
    if not (words := [word for word in root.words() if word.form in others.get(word.relation, ())]):
        return False
    for word in chance.sample(words, min(len(words), 2)):
        word.form = chance.choice(others[word.relation][word.form])
    return True


_CHANCES: list[tuple[Edit, float]] = [
    (converse, 0.5),
    (clause_of_caption, 0.7),
    (simultaneous, 0.5),
    (active, 0.6),
    (passive, 0.5),
    (dative, 0.5),
    (genitive, 0.4),
    (conjuncts, 0.5),
    (aspect, 0.3),
    (placed, 0.6),
    (predicative, 0.1),
    (cleft, 0.07),
    (fronted, 0.25),
    (relative, 0.2),
    (existential, 0.3),
    (small_words, 0.4),
]
"""In an order in which each leaves a tree that the later ones can read."""


def paraphrased(root: Node, chance: Random) -> Node:
    """A copy after some of the edits; after none, only if three tries find none that fits."""
    copy = root.copy()
    for _ in range(3):
        if [edit for edit, share in _CHANCES if chance.random() < share and edit(copy, chance)]:
            break
    return copy
