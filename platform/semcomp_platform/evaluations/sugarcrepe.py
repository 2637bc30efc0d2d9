"""Two captions that say the same in other words, and a third that says something else in nearly the first's."""

import json

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.io.files import read_lines
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, texts_under

SWAPS = ("swap_obj", "swap_att")
REPLACEMENTS = ("replace_obj", "replace_att", "replace_rel")
KINDS = SWAPS + REPLACEMENTS


class SugarCrepe(Evaluation):
    """The text-only task: the two captions must be nearer to each other than either is to the negative.

    `swap_accuracy` and `replace_accuracy` are means over their kinds, whatever the kinds' sizes.
    """

    suite, headline = "composition", ("swap_accuracy", "replace_accuracy")
    folder, origin, whole = "stress/sugarcrepe-pp", "SugarCrepe++ (Dumpala et al. 2024)", 4757
    chance_level = 1 / 3
    compared = (("text", "text2"), ("text", "text3"), ("text2", "text3"))

    def _triples(self, kind: str) -> pl.DataFrame:
        file, remedy = self.file(f"{kind}.json"), f"get a fresh copy of {self.origin}"
        text = "".join(read_lines(file, "utf-8", remedy))
        try:
            rows = [texts_under(item, "caption", "caption2", "negative_caption") for item in json.loads(text)]
        except (ValueError, LookupError, TypeError):
            raise UserError(f"{file} is not a JSON list of caption, caption2 and negative_caption; {remedy}.") from None
        if not rows:
            raise UserError(f"{file} has no rows; {remedy}.")
        return pl.DataFrame(rows).with_columns(kind=KINDS.index(kind))

    def read(self) -> pl.DataFrame:
        return pl.concat(map(self._triples, KINDS))

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        wrong = np.maximum(*(vectors.cosines(rows[name], rows["text3"]) for name in ("text", "text2")))
        return {"right": vectors.cosines(rows["text"], rows["text2"]) > wrong + 1e-6, "kind": rows["kind"].to_numpy()}

    def metrics(self, items: Items) -> Metrics:
        found = {kind: items["right"][items["kind"] == index] for index, kind in enumerate(KINDS)}
        # A resample of a tiny set may lack a kind.
        shares = {kind: float(right.mean()) if len(right) else np.nan for kind, right in found.items()}
        groups = {"swap": SWAPS, "replace": REPLACEMENTS}
        means = {name: float(np.mean([shares[kind] for kind in kinds])) for name, kinds in groups.items()}
        return {f"{name}_accuracy": share for name, share in (means | shares).items()} | {"count": len(items["right"])}
