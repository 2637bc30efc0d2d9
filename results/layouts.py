"""The rows and columns of the docs' tables of scores. The files beside this one hold more figures than these."""

from typing import NamedTuple

from semcomp.tasks.distillation.contrasts import KINDS

Columns = dict[str, tuple[str, str]]
"""Each heading's evaluation and metric."""


class Table(NamedTuple):
    """It has a row for each result that has any of its figures, and whose name starts with the pattern `models`."""

    columns: Columns
    models: str = ""


def on(evaluation: str, metrics: dict[str, str]) -> Columns:
    return {heading: (evaluation, metric) for heading, metric in metrics.items()}


def by(metric: str, evaluations: dict[str, str]) -> Columns:
    return {heading: (evaluation, metric) for heading, evaluation in evaluations.items()}


SST = on("sst", {"Root": "root_accuracy", "All phrases": "phrase_accuracy"})

TABLES = {
    "Transfer": Table(
        by("accuracy", {"MRPC": "mrpc", "MR": "mr", "SUBJ": "subj", "MPQA": "mpqa", "TREC": "trec"})
        | by("accuracy", {"SST-2": "sst2", "SST-5": "sst5", "SICK-E": "sick-entailment"})
        | by("pearson", {"SICK-R": "sick-relatedness"})
    ),
    "Similarity": Table(
        by("spearman", {"STS-B": "stsb", "SICK": "sick", "WordSim-353": "wordsim353", "SimLex-999": "simlex999"})
        | by("spearman", {"Rare Words": "rare-words"}),
        "(?!words/)",
    ),
    "Composition": Table(
        {"SemAntoNeg": ("semantoneg", "accuracy"), "PAWS": ("paws", "average_precision")}
        | on("monli", {"MoNLI": "accuracy", "Plain pairs": "plain_direction", "Negated pairs": "negated_direction"})
        | {"Shuffle": ("shuffle", "change")}
    ),
    "SST": Table(SST, "(?!sst/merge)"),
    "Binary SST": Table(on("sst-binary", {"Root": "root_accuracy", "All phrases": "phrase_accuracy"})),
    "Contrast": Table(
        on("sst-analysis", {"But": "but_accuracy", "Contrast": "contrast_accuracy", "Strict": "strict_but_accuracy"})
    ),
    "Negation": Table(
        on("sst-analysis", {"Negated positive": "negated_positive_change"})
        | on("sst-analysis", {"Negated negative": "negated_negative_change", "Reversed": "reversed_accuracy"})
        | on("sst-analysis", {"Softened": "softened_accuracy", "Softened gain": "softened_gain"})
    ),
    "Trees": Table(
        on("sst-trees", {"Treebank": "treebank_f1", "Left": "left_f1", "Right": "right_f1", "Random": "random_f1"}),
        "(?!.* through )",
    ),
    "SNLI": Table(
        {"SNLI": ("snli", "accuracy")}
        | on("monli-verdicts", {"MoNLI, plain": "plain_accuracy", "MoNLI, negated": "negated_accuracy"})
    ),
    "MultiNLI": Table(on("multinli", {"Matched": "matched_accuracy", "Mismatched": "mismatched_accuracy"})),
    "SICK": Table(on("sick-task", {"Pearson": "pearson", "Spearman": "spearman", "MSE": "mse"})),
    "Merges": Table(SST | on("sst", {"Seen": "seen_accuracy", "Unseen": "unseen_accuracy"}), "sst/merge"),
    "SemEval": Table(on("tweets", {f"SemEval-{year}": f"twitter-{year}test-a_f1" for year in (2013, 2014)})),
    "Sentiment140": Table(on("tweets", {"Sentiment140, accuracy": "accuracy"}), "tweets/pmi-lexicon"),
    "Decoders": Table(on("books", {"Perplexity": "perplexity"}), "(?!books/vae)"),
    "VAEs": Table(
        on("books", {"Perplexity": "perplexity", "KL": "kl", "Active units": "active_units"})
        | on("books", {"Loss, own code": "reconstruction_loss", "Loss, another's": "shuffled_loss"}),
        "books/vae",
    ),
    "Autoencoders": Table(
        {"Error": ("books", "loss")} | on("mrpc-pooling", {"MRPC accuracy": "accuracy", "MRPC F1": "f1"}),
        ".*autoencoder",
    ),
    "Count vectors": Table(on("mitchell-lapata", {"Spearman": "spearman", "High": "high_cosine", "Low": "low_cosine"})),
    "Robustness": Table(
        on("sst-robustness", {"With typos": "typo_20_accuracy", "Drop": "typo_20_drop"})
        | on("sst-robustness", {"Drop, elongation": "elongation_20_drop"})
    ),
    "Morphemes": Table(
        {"Rare Words": ("rare-words", "spearman"), "Cosine": ("word-vectors", "cosine")}
        | {"Windows": ("books", "window_accuracy")},
        "words/",
    ),
    "AG News": Table(on("ag-news", {"Accuracy": "accuracy"})),
    "Parsers": Table(
        on("treebank", {"F1": "f1", "Unlabelled": "unlabelled_f1", "Tags": "tag_accuracy", "Oracle": "oracle_f1"})
        | {"CRAFT F1": ("craft", "f1")}
    ),
    "Borrowed parsers": Table(
        {"SST root": ("sst.raw", "root_accuracy"), "F1 against SST's trees": ("sst-trees", "treebank_f1")},
        ".* through ",
    ),
    "Relations": Table(on("semeval2010-task8", {"Macro F1": "macro_f1"})),
    "Students, on generated contrasts": Table(
        on("sentences", {"Cosine with the teacher": "cosine"})
        | on("sentences", {kind.replace("_", " ").capitalize(): f"{kind}_accuracy" for kind in KINDS})
    ),
}
