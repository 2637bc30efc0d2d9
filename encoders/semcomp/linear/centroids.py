"""A layer that starts at each label's centroid. On few rows that is a better guess than any margin."""

import numpy as np
from scipy.optimize import minimize

from semcomp.linear.layers import Floats, Layer, product
from semcomp.linear.objectives import Objective

L2_PENALTY, MOST_ITERATIONS = 1.0, 10


def centroid_layer(vectors: Floats, objective: Objective, targets: Floats) -> Layer:
    """Each output's weight is its centroid among the vectors less their mean, as a direction; its bias is its prior."""
    centroids = product((vectors - vectors.mean(axis=0)).T, targets)
    directions = centroids / np.linalg.norm(centroids, axis=0).clip(1e-12)
    return Layer(objective.sharpness * directions, objective.link(targets.mean(axis=0)))


def near_centroids(vectors: Floats, objective: Objective, targets: Floats, importance: Floats) -> Layer:
    """L-BFGS on Σ_i importance_i loss_i + λ ‖(W, b) − the centroids' layer‖² / (2 sharpness²)."""
    start, mean = np.vstack(centroid_layer(vectors, objective, targets)), vectors.mean(axis=0)
    x = np.column_stack([vectors - mean, np.ones(len(vectors), np.float32)])
    penalty = L2_PENALTY / objective.sharpness**2

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        change = point.reshape(start.shape).astype(np.float32)
        scores = product(x, start + change)
        loss = (importance * objective.losses(scores, targets)).sum() + penalty * np.square(change).sum() / 2
        gradient = product(x.T, importance[:, None] * objective.gradients(scores, targets)) + penalty * change
        return float(loss), gradient.ravel().astype(np.float64)

    options = {"maxiter": MOST_ITERATIONS}
    best = minimize(loss_and_gradient, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    weights = start + best.x.reshape(start.shape).astype(np.float32)
    return Layer(weights[:-1], weights[-1] - mean @ weights[:-1])
