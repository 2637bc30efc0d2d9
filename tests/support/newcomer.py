"""The files that the README and the guides speak of, and small corpora in place of those that would be downloaded."""

from itertools import product

import pandas as pd

from support.distillation import write_sentences
from support.guides import examples
from support.pairs import write_inference, write_pairs
from support.samples import write_table
from support.search import write_beir, write_documents, write_handbook, write_query_pairs
from support.sets import write_sets
from support.words import write_vectors

TOPICS = {
    "billing": ["invoice", "refund", "payment", "receipt"],
    "login": ["password", "account", "username", "passcode"],
    "delivery": ["parcel", "courier", "shipment", "package"],
}
FORMS = ["Where is my {}?", "The {} is wrong.", "Please help with a {}.", "I got no {} today.", "Check this {} again."]
GERMAN_TOPICS = {
    "Zahlung": ["Rechnung", "Gutschrift", "Mahnung", "Überweisung"],
    "Konto": ["Anmeldung", "Kennung", "Adresse", "Registrierung"],
    "Versand": ["Lieferung", "Sendung", "Zustellung", "Bestellung"],
}
GERMAN_FORMS = ["Wo bleibt meine {}?", "Die {} ist falsch.", "Ich habe keine {}.", "Bitte prüfen Sie diese {}."]


def _messages(forms, topics):
    rows = [(word, form.format(word), topic) for form, topic in product(forms, topics) for word in topics[topic]]
    return pd.DataFrame(rows, columns=["subject", "text", "label"])


def write_tickets(folder):
    """The tables of the guides to classification. `inbox` also has a list of rows to label, filled in."""
    rows = _messages(FORMS, TOPICS)
    tickets = rows.assign(plan=["free", "pro"] * (len(rows) // 2), customer=[f"c{row % 17}" for row in rows.index])
    tickets.rename(columns={"label": "intent"}).to_csv(folder / "tickets.csv", index=False)
    fresh = _messages(["Nobody answers about our {}."], TOPICS)
    fresh[["text"]].to_csv(folder / "new.csv", index=False)
    fresh.rename(columns={"label": "intent"}).to_csv(folder / "checked.csv", index=False)
    (folder / "inbox").mkdir()
    rows[["text"]].assign(label="").to_csv(folder / "inbox/messages.csv", index_label="id")
    rows[["text", "label"]][::5].to_csv(folder / "inbox/to-label-1.csv", index_label="id")
    _messages(GERMAN_FORMS, GERMAN_TOPICS)[["text", "label"]].to_csv(folder / "anfragen.csv", index=False)


def write_files(folder):
    write_tickets(folder)
    write_pairs(folder / "graded.csv")
    write_table(folder / "reviews.csv")
    write_table(folder / "new-reviews.csv", 200)
    (folder / "my-recipe.yaml").write_text(examples("train", "yaml")[0])
    (folder / "my_encoder.py").write_text(examples("extend", "python")[0])
    write_documents(folder / "documents.csv")
    write_handbook(folder / "handbook")
    write_query_pairs(folder / "pairs.csv")
    write_beir(folder / "judged")
    write_sentences(folder / "texts.txt")


def write_corpora(folder):
    write_sets(folder)
    write_beir(folder / "scifact")
    write_beir(folder / "nfcorpus")
    write_inference(folder / "snli")
    (folder / "vectors").mkdir()
    write_vectors(folder / "vectors/glove.840B.txt")
