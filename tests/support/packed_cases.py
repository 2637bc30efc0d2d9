"""Each recipe's tiny model and shards, as files that the library alone opens: python -m support.packed_cases FOLDER"""

import shutil
import sys
import tempfile
from pathlib import Path

from semcomp.io.shards import Shards
from semcomp.training.config import TrainConfig


def write_case(name, folder):
    from semcomp_platform.runtime.cluster import Cluster
    from support.samples import tiny_model

    with tempfile.TemporaryDirectory() as scratch:
        recipe, _, shards = tiny_model(Cluster(), name, Path(scratch))
        shutil.copytree(Path(scratch, "start"), folder / "start")
        shutil.copytree(shards.folder, folder / "shards")
    # Adam and AdaGrad scale a gradient that is all rounding error up to a full step.
    config = recipe.train.model_copy(update={"optimizer": "sgd", "learning_rate": 0.5})
    (folder / "train.json").write_text(config.model_dump_json())


def read_case(folder):
    """The model's folder, its training settings, and its shards."""
    config = TrainConfig.model_validate_json((folder / "train.json").read_text())
    return folder / "start", config, Shards(folder / "shards")


if __name__ == "__main__":
    from semcomp_platform.recipes.loader import recipe_names

    for recipe in recipe_names():
        write_case(recipe, Path(sys.argv[1], recipe))
