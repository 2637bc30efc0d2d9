"""Each recipe's tiny model and shards, as files that the library alone opens: python -m support.packed_cases FOLDER"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from semcomp.io.shards import Shards
from semcomp.training.config import TrainConfig

PACKED = os.environ.get("SEMCOMP_TEST_CASES")


def case_names():
    if PACKED:
        return sorted(str(file.parent.relative_to(PACKED)) for file in Path(PACKED).glob("*/*/train.json"))
    from semcomp_platform.recipes.names import recipe_names

    return recipe_names()


def write_case(name, folder):
    """A tiny student stands in for a shipped embedder, whose copy would be larger than all the other cases together."""
    from semcomp_platform import load_recipe
    from semcomp_platform.runtime.cluster import Cluster
    from support.samples import tiny_model

    with tempfile.TemporaryDirectory() as scratch:
        settings = []
        if str(load_recipe(name).start_from).startswith("starter-embed"):
            (student := Path(scratch, "student")).mkdir()
            tiny_model(Cluster(), "distill/roles", student)
            settings = [f"start_from={student / 'start'}"]
        recipe, _, shards = tiny_model(Cluster(), name, Path(scratch), *settings)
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
    for recipe in case_names():
        write_case(recipe, Path(sys.argv[1], recipe))
