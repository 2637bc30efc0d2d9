// A text's or a row's label and its explanation, beside those of a second text or model if that is asked for.

import { call } from "../api.js";
import { hint } from "../dom.js";
import { explained } from "../drawing/explained.js";
import { extent, withRest } from "../drawing/text.js";
import { heading, unread, verdict } from "../drawing/verdicts.js";
import { columnFields, has, isEmbedder, named, ready } from "../models.js";
import { absentPane, pane } from "../pane.js";
import { inParts, isTooLong } from "./parts.js";
import { similarityPane } from "./similarity.js";

async function labelled(model, input, truncate) {
  const [prediction] = await call("v1/predict", { model: model.id, input, explain: true, truncate });
  if (typeof input === "string") prediction.explanation = withRest(prediction.explanation, input);
  const title = heading(model, verdict(prediction), extent(prediction.explanation));
  return unread(model, prediction) ?? [title, ...explained(prediction)];
}

// A text that the model cannot take at once is read in parts. One with marked entities has to stay in one piece.
function textPane(model, text, field) {
  return pane({ model, fields: { "input[0]": field } }, async () => {
    try {
      return await labelled(model, text, model.needs_marks);
    } catch (failure) {
      if (!isTooLong(failure) || model.needs_marks) throw failure;
      return inParts(model, text, (part) => labelled(model, part, true));
    }
  });
}

function rowPane(model, asked) {
  const row = Object.fromEntries(columnFields(model).map(([field, name]) => [name, asked[field] || null]));
  return pane({ model, fields: { "input[0]": "The row" } }, () => labelled(model, row, true));
}

// By one of the two models or, if neither has vectors, by an embedder.
function similarity(models, texts) {
  const model = models.find((one) => one && has(one, "vectors")) ?? ready().find(isEmbedder);
  if (model) return similarityPane(model, texts, ["Text", "Second text"]);
  const none = hint("No model here gives vectors, so these texts get no similarity.");
  return Object.assign(none, { className: "hint similarity" });
}

export function labelPanes(asked) {
  const { text, compare, second, rival } = asked;
  const [model, other] = [named(asked.model), named(rival)];
  if (model.columns) return [rowPane(model, asked)];
  const panes = [textPane(model, text, "Text")];
  if (!compare) return panes;
  panes.push(other ? textPane(other, second || text, second ? "Second text" : "Text") : absentPane(rival));
  return text.trim() && second.trim() ? [similarity([model, other], [text, second]), ...panes] : panes;
}
