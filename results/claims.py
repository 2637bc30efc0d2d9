"""What the papers claim, each as one figure that should be above another."""

from typing import NamedTuple

Measure = tuple[tuple[str, str], ...]
"""Evaluations and metrics, whose figures are averaged."""


def on(evaluation: str, metric: str) -> Measure:
    return ((evaluation, metric),)


class Claim(NamedTuple):
    """`above` and `below` name results, and `below` may be None for zero. `published` is the two as they were given."""

    key: str
    text: str
    above: str
    below: str | None
    measure: Measure
    published: str = ""
    below_measure: Measure | None = None


ROOT, PHRASES, SNLI = on("sst", "root_accuracy"), on("sst", "phrase_accuracy"), on("snli", "accuracy")
F1, RELATIONS, VERBS = on("treebank", "f1"), on("semeval2010-task8", "macro_f1"), on("mitchell-lapata", "spearman")
BUT, GAIN = on("sst-analysis", "strict_but_accuracy"), on("sst-analysis", "softened_gain")
TURNED, SOFTENED = on("sst-analysis", "reversed_accuracy"), on("sst-analysis", "softened_accuracy")
RARE = on("rare-words", "spearman")
TWEETS = (("tweets", "twitter-2013test-a_f1"), ("tweets", "twitter-2014test-a_f1"))
TRANSFER = tuple((name, "accuracy") for name in ("mrpc", "mr", "subj", "mpqa", "trec", "sst2", "sst5"))
TRANSFER += (("sick-entailment", "accuracy"), ("sick-relatedness", "pearson"))
ATTENTIVE = {"lstm-attention": 83.5, "nse": 84.6, "match-lstm": 86.1, "lstmn": 86.3, "nti": 87.3, "reread-lstm": 87.5}
ABLATIONS = {"no-auto": 69.3, "no-manu": 70.2, "no-trigrams": 70.5, "no-bigrams-or-trigrams": 69.7}
MERGES = {"bilinear": (42.4, 43.0, 80.1), "gated": (42.6, 43.2, 80.2), "tensor": (43.0, 43.8, 80.7)}
GREEDY, DAG, THOUGHT, MORPHEMES = "treebank/greedy-rvnn", "tweets/dag-lstm", "books/skip-thought", "words/morpheme-rvnn"
CONTROL, COUNTS, RAE = "sst/merge-bilinear plain", "phrases/mitchell-lapata", "books/recursive-autoencoder"

# fmt: off
CLAIMS = {
    "Findings on parsing and relations": [
        Claim("greedy", "The greedy parser beats right-branching trees, by unlabelled F1",
              GREEDY, GREEDY, on("treebank", "unlabelled_f1"), below_measure=on("treebank", "right_branching_f1")),
        Claim("greedy-context", "Context words help it", GREEDY, f"{GREEDY} no-context", F1),
        Claim("greedy-loss", "A loss on each join beats a margin between trees",
              GREEDY, f"{GREEDY} tree-loss", F1),
        Claim("cvg", "The CVG beats its PCFG", "treebank/cvg", "treebank/pcfg", F1, "90.4, 85.5"),
        Claim("untied", "Untied matrices beat one matrix", "treebank/cvg", "treebank/cvg tied", F1, "90.4, 85.0"),
        Claim("relations", "On relations, the MV-RNN beats the RvNN",
              "relations/mv-rnn", "relations/rvnn", RELATIONS, "79.1, 74.8"),
        Claim("relation-features", "Tags, WordNet and NER help it",
              "relations/mv-rnn-features", "relations/mv-rnn", RELATIONS, "82.4, 79.1"),
    ],
    "Findings on sentiment": [
        Claim("rvnn", "The RvNN beats bigram naive Bayes", "sst/rvnn", "sst/bigram-naive-bayes", ROOT, "43.2, 41.9"),
        Claim("mv-rnn", "The MV-RNN beats the RvNN", "sst/mv-rnn", "sst/rvnn", ROOT, "44.4, 43.2"),
        Claim("rntn", "The RNTN beats the MV-RNN", "sst/rntn", "sst/mv-rnn", ROOT, "45.7, 44.4"),
        Claim("rntn-binary", "The same, in two classes",
              "sst-binary/rntn", "sst-binary/mv-rnn", on("sst-binary", "root_accuracy"), "85.4, 82.9"),
        Claim("s-lstm", "The S-LSTM beats the RNTN", "sst/s-lstm", "sst/rntn", ROOT, "48.9, 45.7"),
        Claim("tree-lstm", "The Tree-LSTM beats the RNTN", "sst/tree-lstm", "sst/rntn", ROOT, "51.0, 45.7"),
        Claim("but", 'On "X but Y" the RNTN beats the MV-RNN', "sst/rntn", "sst/mv-rnn", BUT, "41, 37"),
        Claim("but-rvnn", "It beats the RvNN there", "sst/rntn", "sst/rvnn", BUT, "41, 36"),
        Claim("but-bayes", "It beats bigram naive Bayes there", "sst/rntn", "sst/bigram-naive-bayes", BUT, "41, 27"),
        Claim("not-bad", "For the RNTN, negation softens a negative sentence on average", "sst/rntn", None, GAIN),
        Claim("not-bad-s-lstm", "The same, for the S-LSTM", "sst/s-lstm", None, GAIN),
        Claim("not-bad-mv-rnn", "The RNTN softens more of them than the MV-RNN",
              "sst/rntn", "sst/mv-rnn", SOFTENED, "81.8, 54.6"),
        Claim("not-bad-rvnn", "It softens more than the RvNN", "sst/rntn", "sst/rvnn", SOFTENED, "81.8, 45.5"),
        Claim("not-bad-bayes", "It softens more than bigram naive Bayes",
              "sst/rntn", "sst/bigram-naive-bayes", SOFTENED, "81.8, 27.3"),
        Claim("not-good", "It reverses more negated positives than the RvNN",
              "sst/rntn", "sst/rvnn", TURNED, "71.4, 33.3"),
        Claim("rl-spinn", "SPINN by REINFORCE beats the LSTM", "sst/rl-spinn", "sst/lstm", ROOT),
        Claim("rl-spinn-trees", "It beats supervised SPINN", "sst/rl-spinn", "sst/spinn", ROOT),
        Claim("dcnn", "The DCNN beats the CNN", "sst/dcnn", "sst/cnn", ROOT),
    ],
    "Findings on inference": [
        Claim("lstm", "An LSTM beats lexical features", "snli/lstm", "snli/features", SNLI, "80.6, 78.2"),
        Claim("matching", "Difference and product features help it",
              "snli/lstm", "snli/lstm concatenation", SNLI),
        *(Claim(name, f"`{name}` beats the LSTM", f"snli/{name}", "snli/lstm", SNLI)
          for name in ATTENTIVE),
        *(Claim(f"{name}-max", f"`{name}` beats the max-pooled LSTM",
                f"snli/{name}", "snli/lstm max", SNLI) for name in ATTENTIVE),
        Claim("nti-swept", "`nti swept` beats the max-pooled LSTM",
              "snli/nti swept", "snli/lstm max", SNLI),
        *(Claim(f"{name}-plain", f"`{name} plain` beats the LSTM", f"snli/{name} plain", "snli/lstm", SNLI,
                f"{published}, 80.6") for name, published in ATTENTIVE.items()),
        Claim("balanced", "Balanced trees beat the LSTM", "snli/btree-lstm", "snli/lstm", SNLI, "87.6, 80.6"),
        Claim("decomposable", "Decomposable attention beats the LSTM",
              "snli/decomposable", "snli/lstm", SNLI, "86.3, 80.6"),
        Claim("intra", "Intra-sentence attention helps it",
              "snli/decomposable-intra", "snli/decomposable", SNLI, "86.8, 86.3"),
        Claim("esim", "ESIM beats the LSTM", "snli/esim", "snli/lstm", SNLI, "88.0, 80.6"),
        Claim("him", "Syntax helps ESIM", "snli/him", "snli/esim", SNLI, "88.6, 88.0"),
    ],
    "Findings on phrase lexicons": [
        *(claim for name, (auto, manu, phrases) in MERGES.items() for claim in (
            Claim(f"{name}-auto", f"The {name} merge beats the control",
                  f"sst/merge-{name}", CONTROL, ROOT, f"{auto}, 42.4"),
            Claim(f"{name}-manu", "The same, with `manu`",
                  f"sst/merge-{name} manu", CONTROL, ROOT, f"{manu}, 42.4"),
            Claim(f"{name}-phrases", "With `manu`, on all phrases",
                  f"sst/merge-{name} manu", CONTROL, PHRASES, f"{phrases}, 80.0"))),
        Claim("dag-svm", "The DAG-LSTM beats an SVM, over both years", DAG, "tweets/svm", TWEETS, "71.4, 57.8"),
        Claim("dag", "It beats the chain LSTM", DAG, f"{DAG} chain", TWEETS, "71.4, 65.2"),
        *(Claim(f"dag-{name}", f"It beats `{name}`", DAG, f"{DAG} {name}", TWEETS, f"71.4, {published}")
          for name, published in ABLATIONS.items()),
    ],
    "Findings without labels": [
        Claim("multiply", "Multiplying count vectors beats adding them",
              f"{COUNTS} multiply", f"{COUNTS} add", VERBS, "17, 4"),
        Claim("combined", "So does a mixture of the two", COUNTS, f"{COUNTS} add", VERBS, "19, 4"),
        Claim("unfolding", "Unfolding helps an autoencoder find paraphrases",
              RAE, f"{RAE} plain", on("mrpc-pooling", "accuracy")),
        Claim("attention", "Perplexity is higher without attention",
              "books/seq2seq no-attention", "books/seq2seq", on("books", "perplexity")),
        Claim("collapse", "Annealing and free bits prevent a VAE's KL collapse",
              "books/vae", "books/vae no-remedy", on("books", "kl")),
        Claim("non-autoregressive", "So does a non-autoregressive decoder",
              "books/vae non-autoregressive", "books/vae no-remedy", on("books", "kl")),
        Claim("skip-thought", "Training helps Skip-Thought transfer, over nine sets",
              THOUGHT, f"{THOUGHT} untrained", TRANSFER),
        Claim("morphemes", "A morpheme RvNN beats the sum on Rare Words", MORPHEMES, f"{MORPHEMES} sum", RARE),
        Claim("morpheme-vectors", "It beats the sum at rebuilding held-out vectors",
              MORPHEMES, f"{MORPHEMES} sum", on("word-vectors", "cosine")),
        Claim("morpheme-context", "The context-sensitive model beats that RvNN on Rare Words",
              f"{MORPHEMES} context", MORPHEMES, RARE),
        Claim("morpheme-windows", "Training helps the context-sensitive model",
              f"{MORPHEMES} context", f"{MORPHEMES} context untrained", RARE),
        Claim("characters", "Typos hurt a word table more than a character CNN",
              "sst/char-cnn look-up", "sst/char-cnn", on("sst-robustness", "typo_20_drop")),
    ],
    "Findings over a transformer": [
        Claim("context-sst", "RoBERTa's states beat GloVe under the Tree-LSTM",
              "sst/tree-lstm contextual", "sst/tree-lstm", ROOT),
        Claim("structure-sst", "Over those states, the Tree-LSTM beats their mean",
              "sst/tree-lstm contextual", "sst/average contextual", ROOT),
        Claim("context-snli", "RoBERTa's states beat GloVe under ESIM", "snli/esim contextual", "snli/esim", SNLI),
        Claim("structure-snli", "Over those states, ESIM beats their mean",
              "snli/esim contextual", "snli/average contextual", SNLI),
    ],
}
# fmt: on
