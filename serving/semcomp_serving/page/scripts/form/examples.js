// Values to try in a mode's fields. None comes from a model's training rows or an index's documents.

import { shortened } from "../dom.js";
import { isSentiment } from "../drawing/verdicts.js";
import { columnFields, has, infers } from "../models.js";

const lines = (...texts) => texts.join("\n");

const REVIEWS = {
  Review:
    "I wanted to love this film. The cast is terrific, but the plot wasn't interesting and the first hour " +
    "drags badly. The music isn't bad. In the end it is a dull, overlong disappointment.",
  Negation: "The ending is not very good.",
  But: "The plot is dull, but the cast is very funny.",
};
const SENTENCES = {
  Simple: "The old dog slept by the door.",
  Ambiguous: "She saw the man with the telescope.",
};
const MARKED = {
  Part: "My <e1>flat</e1> has a large <e2>kitchen</e2>.",
  Cause: "The <e1>fire</e1> was caused by a <e2>candle</e2>.",
};
const INFERENCES = {
  Entailment: { premise: "A dog runs on the beach.", hypothesis: "An animal is outside." },
  Negation: { premise: "A man is playing a guitar.", hypothesis: "Nobody is playing an instrument." },
};
const PAIRS = {
  Roles: { premise: "Move $50 from savings to checking.", hypothesis: "Move $50 from checking to savings." },
  Passive: { premise: "The dog chased the boy.", hypothesis: "The boy was chased by the dog." },
  Negation: { premise: "The parcel arrived on Monday.", hypothesis: "The parcel didn't arrive on Monday." },
};
const RANKINGS = {
  Negation: {
    query: "The room was clean.",
    texts: lines("The room was not clean.", "The room wasn't dirty.", "The room was filthy.", "The train was late."),
  },
  "Word order": {
    query: "The dog chased the boy.",
    texts: lines("The boy chased the dog.", "The boy was chased by the dog.", "It rained all day."),
  },
};

function textsFor(model) {
  if (model.needs_marks) return Object.entries(MARKED);
  if (has(model, "parses")) return Object.entries(SENTENCES);
  if (model.labels.length && isSentiment(model.labels)) return Object.entries(REVIEWS);
  // The server makes these from the labels' names.
  return model.examples.map((text) => [shortened(text, 28), text]);
}

// Each as [its name, its fields' values]. The first is that of a new page. A row has it as its first column.
export function examplesFor(mode, model) {
  if (!model || mode === "search") return [];
  if (mode === "rank") return Object.entries(RANKINGS);
  if (mode === "pair") return Object.entries(infers(model) ? INFERENCES : PAIRS);
  const fields = model.columns ? columnFields(model).map(([field]) => field) : ["text"];
  const filled = (text) => Object.fromEntries(fields.map((field, place) => [field, place ? "" : text]));
  return textsFor(model).map(([name, text]) => [name, filled(text)]);
}
