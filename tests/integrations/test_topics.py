"""The manual's examples of BERTopic and semhash, run as they are written."""

import itertools
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import semcomp

MANUAL = Path(__file__).parents[2] / "docs/guides/integrations.md"
SUBJECTS = {
    "cooking": ["soup", "bread", "pasta", "salad", "stew", "cake"],
    "music": ["violin", "piano", "guitar", "cello", "trumpet", "flute"],
    "banking": ["loan", "mortgage", "deposit", "overdraft", "transfer", "refund"],
}
FRAMES = {
    "cooking": [
        "Cook the {} with garlic",
        "A recipe for {} for dinner",
        "The chef served {} in the kitchen",
    ],
    "music": ["She plays the {} in an orchestra", "A concert for {} and choir", "The composer wrote songs for {}"],
    "banking": ["The bank charged a fee for my {}", "Interest on the {} in my account", "My bank declined the {}"],
}


def example(heading, **given):
    section = MANUAL.read_text().split(f"\n## {heading}\n")[1]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], given)
    return given


@pytest.fixture
def rows():
    return [
        (subject, frame.format(word) + end)
        for subject, words in SUBJECTS.items()
        for word, frame, end in itertools.product(words, FRAMES[subject], [".", " today."])
    ]


@pytest.mark.slow
def test_bertopic_finds_the_subjects_by_our_vectors(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The example has no use for UMAP, whose import compiles for half a minute.
    monkeypatch.setitem(sys.modules, "umap", None)
    subjects, texts = map(list, zip(*rows, strict=True))
    ran = example("BERTopic", texts=texts)
    np.testing.assert_allclose(ran["vectors"], semcomp.load("starter-embed-2").encode(texts), atol=1e-3)
    members = Counter(zip(ran["topics"].topics_, subjects, strict=True))
    found = [(topic, subject) for topic, subject in members if topic >= 0]
    assert len(dict(found)) == len(found) and {subject for _, subject in found} == set(SUBJECTS)
    assert dict(found)[ran["topics"].find_topics("a symphony")[0][0]] == "music"
    assert texts[0] in (tmp_path / "map.html").read_text()


@pytest.mark.slow
def test_semhash_takes_a_model_as_its_encoder(rows):
    texts = [text for _, text in rows[::6]]
    odd = "Volcanic ash grounded flights across Iceland."
    ran = example("semhash", texts=[*texts, texts[0].upper(), odd])
    assert [one.record for one in ran["copies"].filtered if one.record.isupper()] == [texts[0].upper()]
    assert odd in ran["outliers"].filtered
