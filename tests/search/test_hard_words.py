"""Words that are easily lost on the way from a table to a hit, in a folder of embeddings and in an index."""

import base64
import random

import pytest

from semcomp.search import Index
from semcomp_platform import embed
from support.indexes import build

pytestmark = pytest.mark.slow

PIXELS = base64.b64encode(random.Random(0).randbytes(9000)).decode()
SETTINGS = ["pool_size", "E4021", "maxPoolSize", "frobnicate", "pool.size", "KB-77"]
ASIDE = "Bread rises slowly in a cold kitchen, and {} is said to help. Knead it well and wait. "
MANUAL = "\n\n".join(
    ["The size of the pool is its max, and an error in the pool's size is in the KB as E40210. " * 18]
    + [ASIDE.format(name) + ASIDE.format("warmth") * 17 for name in SETTINGS]
)
TEXTS = {
    "c": "Lessons in C programming, with pointers.",
    "c++": "Lessons in C++ programming, with templates.",
    "c#": "Lessons in C# programming, with events.",
    "r": "Lessons in R programming, with plots.",
    "nîmes": "Parcels for Nîmes leave on Mondays.",
    "parcels": "Parcels: how parcels are weighed.",
    "broken": "The owner pays for the lift's main-\ntenance.",
    "repairs": "Repairs are done in the autumn.",
    "image": f"![A drawing](data:image/png;base64,{PIXELS[:5000]}+QX7+{PIXELS[5000:]}) Hold the pin to reset a modem.",
    "pools": "The max size of a pool. Pool size, and the size of the max pool.",
    "manual": MANUAL,
}


@pytest.fixture(scope="module", params=["embeddings", "index"])
def index(request, tmp_path_factory):
    out, rows = tmp_path_factory.mktemp("words") / "out", [{"id": key, "text": text} for key, text in TEXTS.items()]
    if request.param == "index":
        return Index(build(out, rows, "starter-embed"))
    embed("starter-embed", rows, out, passages=True)
    return Index(out)


@pytest.mark.parametrize(
    ("query", "key", "passage"),
    [
        ("C programming", "c", TEXTS["c"]),
        ("R", "r", TEXTS["r"]),
        ("Nimes parcels", "nîmes", TEXTS["nîmes"]),
        ("maintenance", "broken", "The owner pays for the lift's maintenance."),
        ("reset the modem", "image", "A drawing Hold the pin to reset a modem."),
    ],
)
def test_the_first_hit_is_the_one_with_the_word(index, query, key, passage):
    (hit,) = index.search(query, 1, bm25=True)
    assert (hit["columns"]["id"], hit["passage"]) == (key, passage)


def test_an_image_matches_no_code(index):
    assert not any(hit["bm25"] for hit in index.search("QX7", 20, bm25=True) if hit["columns"]["id"] == "image")


@pytest.mark.parametrize("name", SETTINGS)
def test_the_passage_for_an_identifier_is_the_one_that_has_it(index, name):
    hits = [hit for hit in index.search(name, 20, bm25=True) if hit["columns"]["id"] == "manual"]
    assert f" {name} " in hits[0]["passage"]


@pytest.mark.parametrize("name", SETTINGS[:3])
def test_a_code_outranks_a_document_that_is_full_of_its_parts(index, name):
    assert f" {name} " in index.search(f"what is {name} for", 1, bm25=True)[0]["passage"]
