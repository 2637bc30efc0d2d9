"""What a run needs, tried before the stages that take long."""

from pathlib import Path

import torch

from semcomp.embeddings.vector_cache import check_start
from semcomp.errors import UserError, unknown
from semcomp.registry import components_of
from semcomp.training.step import PARTS
from semcomp_platform.recipes.resources import RecipeResources
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.build import check_parser
from semcomp_platform.train.run_folder import gpu_names
from semcomp_platform.train.warm_start import check_base_model


def check_gpus(cluster: Cluster, gpus_per_worker: float) -> None:
    """Ray counts a GPU that PyTorch cannot use."""
    if gpus_per_worker and cluster.private and not gpu_names():
        raise UserError(
            f"PyTorch {torch.__version__} cannot use this machine's GPU; install a build of it that suits the NVIDIA "
            "driver, update the driver, or leave out --gpus-per-worker."
        )


def check_components(recipe: Recipe) -> None:
    for kind, config in components_of(values := recipe.values()):
        kind.check(config, values)
    for part in recipe.train.freeze:
        if part.partition(".")[0] not in PARTS:
            raise unknown("part for train.freeze named", part, PARTS)


def check_inputs(recipe: Recipe, vectors: Path | None, resources: RecipeResources) -> None:
    """Open all that the untrained model is built from, without reading the corpus."""
    if not recipe.source and CORPORA.find(recipe.corpus["name"]).is_vectors:
        # What such a corpus lacks is named before what its model does.
        (corpus := CORPORA.build(recipe.corpus)).locate(vectors)
        corpus.hidden()
    if vectors:
        check_start(vectors)
    with torch.random.fork_rng(devices=[]):
        if recipe.start_from:
            check_base_model(recipe.start_from, recipe.encoder, recipe.words)
        check_parser(recipe)
        resources.check()
