"""A small synthetic treebank, in which the last noun decides where a prepositional phrase attaches."""

import random

NOUNS, TOOLS, VERBS = ["film", "plot", "cast", "music", "dog"], ["knife", "telescope"], ["saw", "cut", "likes"]


def _noun_phrase(chance, nouns=NOUNS):
    adjective = f" (JJ {chance.choice(['good', 'dull', 'warm'])})" * (chance.random() < 0.3)
    return f"(NP (DT {chance.choice(['the', 'a'])}){adjective} (NN {chance.choice(nouns)}))"


def sample_trees(count=120, seed=0):
    """The first ones attach to the verb, which the grammar finds less likely."""
    chance = random.Random(seed)
    for number in range(count):
        subject = chance.choice([_noun_phrase(chance).replace("NP", "NP-SBJ"), "(NP-SBJ (PRP It))"])
        verb, thing, kind = f"(VBD {chance.choice(VERBS)})", _noun_phrase(chance), chance.random() * (number > 3)
        if kind < 0.2:
            rest = f"{verb} {thing} (PP (IN with) {_noun_phrase(chance, TOOLS)})"
        elif kind < 0.8:
            rest = f"{verb} (NP {thing} (PP (IN with) {_noun_phrase(chance)}))"
        else:
            rest = "(VBD tried) (S (NP (-NONE- *)) (VP (TO to) (VP (VB sing))))" if kind < 0.9 else f"{verb} {thing}"
        yield f"( (S {subject}\n    (VP {rest}) (. .)) )\n"


def write_treebank(folder, count=120):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, size) in enumerate({"train": count, "dev": 12, "test": 12}.items()):
        (folder / f"{name}.mrg").write_text("".join(sample_trees(size, seed)))
    return folder
