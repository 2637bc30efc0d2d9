"""Real parsers' output as UD, and the contrasts that are made from it."""

import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.registry import TOKENIZERS
from semcomp.syntax.parsers import DependencyParser, from_stanza
from semcomp.tasks.distillation.syntactic import KINDS, Dependencies, SyntacticContrasts, contrast_of
from support.parses import PIPELINE, needs_spacy, parse


def test_stanzas_document_is_read_as_it_is():
    from stanza import Document

    def rows(name):
        return [
            {"id": i, "text": w.form, "lemma": w.lemma, "upos": w.pos, "xpos": w.tag, "head": w.head + 1}
            | {"deprel": w.relation}
            for i, w in enumerate(parse(name), 1)
        ]

    assert from_stanza(Document([rows("chase")])) == parse("chase")
    assert [word.head for word in from_stanza(Document([rows("wise"), rows("wise")]))] == [2, 2, -1, 5, 5, -1]


@pytest.mark.parametrize(("name", "message"), [("spacey", "no dependency parser"), ("spacy:absent", "did not load")])
def test_a_wrong_parser_is_refused(name, message):
    with pytest.raises(UserError, match=message):
        DependencyParser(name)(["It works."])


@needs_spacy
def test_spacys_relations_become_uds():
    texts = ["The cup is on the table.", "Ann was seen by Bob in Rome.", "Ann, Bob and Cy are happy."]
    cup, seen, happy = (
        {(word.form, word.relation, own[word.head].form) for word in own if word.head >= 0}
        for own in DependencyParser(PIPELINE)(texts)
    )
    assert {("cup", "nsubj", "table"), ("is", "cop", "table"), ("on", "case", "table")} < cup
    assert {("Ann", "nsubj:pass", "seen"), ("Bob", "obl:agent", "seen"), ("by", "case", "Bob")} < seen
    assert {("Bob", "conj", "Ann"), ("Cy", "conj", "Ann"), ("and", "cc", "Cy"), ("are", "cop", "happy")} < happy


@needs_spacy
def test_raw_sentences_give_every_kind_of_contrast():
    texts = [f"The {a} dog chased a {b} cat while the boy read a book." for a, b in (("old", "red"), ("big", "shy"))]
    texts += ["A tall man opened a green door because the girl rang a bell.", "Who is there?", "No."]
    changed = [[text.replace("chased", "ignored")] if "chased" in text else [] for text in texts]
    tokens = [TOKENIZERS.build("basic")(text)[0] for text in texts]
    rows = pa.table({"text": texts, "tokens": tokens, "same": [["A dog ran."]] * 5, "changed": changed})
    rows = rows.append_column("dependencies", Dependencies(PIPELINE, 1).compute(rows))
    made = SyntacticContrasts({}).compute(rows).to_pylist()
    assert made == SyntacticContrasts({}).compute(rows).to_pylist() and made[3:] == [[], []]
    contrasts = [contrast_of(one) for own in made for one in own]
    assert {one.kind for one in contrasts} == set(KINDS)
    for one in contrasts:
        assert len(one.links) == sum(map(len, one.sentences)) and one.sentences[0] != one.sentences[2]
        assert one.kind != "roles" or sorted(one.sentences[0])[4:] == sorted(one.sentences[2])[4:]
