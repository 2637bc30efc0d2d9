"""A table in which each column decides the label of some rows."""

import random

import pandas as pd

from semcomp_platform import run

COLUMNS = {"corpus.text": ["title", "body"], "corpus.features": ["plan", "seats"]}
TOPICS = {"billing": ["invoice", "refund", "payment"], "login": ["password", "account", "username"]}
FILLER = ["we", "saw", "that", "the", "thing", "was", "there", "again", "on", "monday", "so", "please", "have", "look"]
RARE_PLAN = "zorblax-deal"
ROW = {"title": "about my invoice", "body": "please have a look at the password", "plan": "free", "seats": 3}


def tickets(count=240, seed=0):
    """An enterprise is urgent, and many seats are for sales. Otherwise the title decides, and the body misleads."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        topic, other = chance.choices(list(TOPICS), k=2)
        plan = chance.choice(["free", "free", "pro", None, "enterprise"])
        seats = int(10 ** chance.uniform(3, 6)) if chance.random() < 0.25 else chance.randint(1, 30)
        title, body = (" ".join([*chance.sample(FILLER, 4), chance.choice(TOPICS[one])]) for one in (topic, other))
        label = "urgent" if plan == "enterprise" else "sales" if seats > 100 else topic
        rows.append({"title": title, "body": body if chance.random() < 0.9 else None, "plan": plan, "seats": seats})
        rows[-1]["label"] = label
    return pd.DataFrame(rows)


def trained(source, out, settings=(), **options):
    settings = COLUMNS | {"task.fine_tune": False} | dict(settings)
    return run("table/classify", out, source=source, settings=settings, progress=False, **options)
