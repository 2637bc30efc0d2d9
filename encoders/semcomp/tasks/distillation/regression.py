"""Vectors for word pieces whose sums are near a teacher's vectors for words and for texts, by ridge regression."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from semcomp.inference.embedder import unit_length
from semcomp.linear.layers import Floats
from semcomp.linear.solver import solve

SIF_COEFFICIENT = 3e-3
WORD_PENALTY, TEXT_PENALTY = 1.0, 0.3
"""The L2 penalties. That of texts is a share of the mean squared length of their rows of the design matrix."""
WHITENING = 0.25
_TINY = 1e-6


class Examples(NamedTuple):
    """How often each has each piece, and the teacher's vector for it."""

    counts: csr_array
    vectors: Floats


def projection(pieces: Floats, texts: Floats, size: int) -> Floats:
    """[the teacher's size, at most `size`] the principal components, partly whitened, without the texts' mean."""
    mean = unit_length(texts.mean(axis=0))
    across = np.eye(len(mean), dtype=np.float32) - np.outer(mean, mean)
    samples = unit_length(pieces @ across), unit_length(texts @ across)
    variances, components = np.linalg.eigh(sum(sample.T @ sample / len(sample) for sample in samples))
    scales = (1 + variances / max(variances.mean(), _TINY)) ** -WHITENING
    return (across @ components * scales)[:, ::-1][:, :size].astype(np.float32)


def _corrections(x: csr_array, residuals: Floats, penalty: float, scales: Floats | None = None) -> Floats:
    # The solver's tolerance is for targets of about 1.
    spread = max(float(residuals.std()), _TINY)
    costs = np.full_like(residuals, 0.5 / penalty)
    return spread * solve(x, np.arange(len(residuals)), residuals / spread, costs, False, scales).weight


def fitted_rows(pieces: Floats, words: Examples, texts: Examples) -> Floats:
    """`pieces` is the prior, which a piece that no example has keeps.

    First the sum of a word's pieces is fitted to the word. Then a piece that is a share p of the texts is scaled by
    a / (a + p) (SIF; Arora et al. 2017), and the direction of a text's sum is fitted to the text's.
    """
    if len(words.vectors):
        pieces = pieces + _corrections(words.counts, words.vectors - words.counts @ pieces, WORD_PENALTY)
    shares = texts.counts.sum(axis=0) / max(texts.counts.sum(), 1)
    weights = (SIF_COEFFICIENT / (SIF_COEFFICIENT + shares)).astype(np.float32)
    rows = pieces * weights[:, None]
    lengths = np.linalg.norm(texts.counts @ rows, axis=1)
    x = diags_array(1 / lengths.clip(max(0.1 * float(np.median(lengths)), _TINY))) @ texts.counts
    penalty = TEXT_PENALTY * max(float(((x * x) @ weights).mean()), _TINY)
    return rows + _corrections(x, unit_length(texts.vectors) - x @ rows, penalty, np.sqrt(weights))
