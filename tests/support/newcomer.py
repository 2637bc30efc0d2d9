"""The files that the README and the guides speak of, and small corpora in place of those that would be downloaded."""

from support.distillation import write_sentences
from support.pairs import write_inference
from support.samples import write_table
from support.search import write_beir, write_documents, write_handbook, write_query_pairs
from support.sets import write_sets
from support.words import write_vectors


def write_files(folder):
    write_table(folder / "reviews.csv")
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
