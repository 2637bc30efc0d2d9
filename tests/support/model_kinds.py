"""A small model of each kind that the page draws in a way of its own, and an index."""

import pandas as pd

from semcomp_platform import run
from support.indexes import build
from support.samples import tiny_model
from support.servers import DOCUMENTS
from support.tickets import tickets, trained
from support.touchy import save_touchy

PRIVATE = "zorblax"
"""A word of every training row of `intents`, `topics` and `prices`."""
INTENTS = [
    "balance_not_updated_after_cheque_or_cash_deposit",
    "card_payment_wrong_exchange_rate",
    "lost_or_stolen_card",
    "change_pin",
    "apple_pay_or_google_pay",
    "terminate_account",
    "pending_top_up",
    "verify_my_identity",
]
TOPICS = {"billing": "my invoice is wrong", "delivery": "the parcel is late", "password": "I cannot log in"}
SIZES = {"tiny": 100, "small": 200, "large": 600, "huge": 900}
OPENINGS = ["Hello,", "Help me,", "Good morning,", "Please look:", "Sorry, but", "Once again,", "Listen,", "Today"]
TINY = {"esim": "snli/esim", "graded": "sick/tree-lstm", "parser": "treebank/pcfg", "relations": "relations/rvnn"}
TINY |= {"phrases": "sst/merge-gated"}
PASSAGES = [
    *DOCUMENTS,
    {"id": "<b>tags</b>", "text": "👍🏽 <img src=x onerror=alert(1)> Cleaning <b>kettles</b> is easy.", "year": 2020},
    {"id": "manual", "text": "Plug it in and wait a while. " * 30 + "Then descale the boiler.", "year": 2023},
]


def _tables():
    def table(rows):
        texts = ((f"{opening} {text}, says {PRIVATE}.", label) for text, label in rows for opening in OPENINGS)
        return pd.DataFrame(texts, columns=["text", "label"])

    both = [(f"{TOPICS[a]} and {TOPICS[b]}", [a, b]) for a in TOPICS for b in TOPICS if a != b]
    prices = [(f"a {size} {thing}", price + len(thing)) for size, price in SIZES.items() for thing in ("flat", "house")]
    return {
        "intents": (table((name.replace("_", " "), name) for name in INTENTS), "class"),
        "topics": (table([*((text, [name]) for name, text in TOPICS.items()), *both]), "labels"),
        "prices": (table(prices), "number"),
    }


def save_kinds(cluster, folder):
    """Gives what `semcomp serve` takes for each, by its name."""
    paths = {name: folder / name for name in ("touchy", "intents", "topics", "prices", "tickets", "docs")}
    save_touchy(paths["touchy"])
    for name, (table, target) in _tables().items():
        settings = {"corpus.target": target}
        run(
            "table/classify", paths[name], source=table, preset="quick", settings=settings, no_test=True, progress=False
        )
    trained(tickets(), paths["tickets"], no_test=True)
    build(paths["docs"], PASSAGES)
    for name, recipe in TINY.items():
        (folder / name).mkdir()
        tiny_model(cluster, recipe, folder / name)
        paths[name] = folder / name / "start"
    return {name: name for name in ("starter", "starter-embed", "starter-match")} | paths
