"""A layer that starts at each label's centroid. On few rows that is a better guess than any margin."""

import numpy as np
from scipy.optimize import minimize

from semcomp.linear.layers import Floats, Layer, product
from semcomp.linear.objectives import Objective

L2_PENALTY, MOST_ITERATIONS = 5.0, 40
_LEAST_DEVIATION = 1e-3


def centroid_layer(vectors: Floats, objective: Objective, targets: Floats) -> Layer:
    """Each output's weight is its centroid among the vectors less their mean, as a direction; its bias is its prior."""
    centroids = product((vectors - vectors.mean(axis=0)).T, targets)
    directions = centroids / np.linalg.norm(centroids, axis=0).clip(1e-12)
    return Layer(objective.sharpness * directions, objective.link(targets.mean(axis=0)))


def near_centroids(vectors: Floats, objective: Objective, targets: Floats, importance: Floats) -> Layer:
    """The centroids' layer plus a correction (W, b), by L-BFGS on Σ_i importance_i loss_i + λ ‖(W, b)‖² / 2s².

    s is the objective's sharpness. The correction reads the vectors standardised, to a mean square length of 1.
    """
    start, mean = centroid_layer(vectors, objective, targets), vectors.mean(axis=0)
    scales = 1 / (vectors.std(axis=0).clip(_LEAST_DEVIATION) * np.float32(vectors.shape[1] ** 0.5))
    first, shape = start(vectors - mean), (vectors.shape[1] + 1, targets.shape[1])
    x = np.column_stack([(vectors - mean) * scales, np.ones(len(vectors), np.float32)])
    penalty = L2_PENALTY / objective.sharpness**2

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        change = point.reshape(shape).astype(np.float32)
        scores = first + product(x, change)
        loss = (importance * objective.losses(scores, targets)).sum() + penalty * np.square(change).sum() / 2
        gradient = product(x.T, importance[:, None] * objective.gradients(scores, targets)) + penalty * change
        return float(loss), gradient.ravel().astype(np.float64)

    best = minimize(cost, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options={"maxiter": MOST_ITERATIONS})
    change = best.x.reshape(shape).astype(np.float32)
    weight = start.weight + change[:-1] * scales[:, None]
    return Layer(weight, start.bias + change[-1] - mean @ weight)
