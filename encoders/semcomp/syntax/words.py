"""A dependency parse, in the relations of Universal Dependencies (UD)."""

from dataclasses import dataclass


@dataclass(slots=True)
class Word:
    """`pos` is UD's part of speech and `tag` the Penn Treebank's. `head` is an index in the sentence, or -1."""

    form: str
    lemma: str
    pos: str
    tag: str
    head: int
    relation: str


Parse = list[Word]


def written(parse: Parse) -> str:
    """A line for each word, with tabs between its fields."""
    return "\n".join(f"{w.form}\t{w.lemma}\t{w.pos}\t{w.tag}\t{w.head}\t{w.relation}" for w in parse)


def read(text: str) -> Parse:
    lines = (line.split("\t") for line in text.split("\n") if line)
    return [Word(form, lemma, pos, tag, int(head), relation) for form, lemma, pos, tag, head, relation in lines]
