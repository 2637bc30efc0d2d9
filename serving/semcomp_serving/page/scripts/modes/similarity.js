// Two texts' similarity, by the cosine of their vectors.

import { call } from "../api.js";
import { breakable, element, hint } from "../dom.js";
import { isEmbedder } from "../models.js";
import { pane } from "../pane.js";

// What to bear in mind of a model whose vectors were learned for another job.
export function caveat(model) {
  if (isEmbedder(model)) return null;
  const does = model.purpose.replace(/^./, (letter) => letter.toLowerCase());
  return hint(breakable(`${model.id} ${does}`), " Its vectors may follow that more than what a text is about.");
}

// `names` are those of the two texts' fields.
export function similarityPane(model, [source, input], names) {
  const section = pane({ name: model.id, fields: { source: names[0], "input[0]": names[1] } }, async (truncate) => {
    const [{ similarity }] = await call("v1/similarity", { model: model.id, source, input, truncate });
    return [
      element("h2", {}, `Similarity ${similarity.toFixed(3)}`),
      hint(`The cosine of their vectors from ${model.id}: 1 for the same, and about 0 for nothing in common.`),
      caveat(model),
      truncate && hint("Long texts were read by their start alone."),
    ];
  });
  return Object.assign(section, { className: "similarity" });
}
