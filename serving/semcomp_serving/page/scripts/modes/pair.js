// Two texts: their label or score and what decided it; a matcher's differences; or an embedder's similarity.

import { call } from "../api.js";
import { element, hint } from "../dom.js";
import { attention, wordByWord } from "../drawing/alignment.js";
import { findings } from "../drawing/findings.js";
import { colouredText, extent, textBox, withRest } from "../drawing/text.js";
import { heading, unread, verdict, wholeChances } from "../drawing/verdicts.js";
import { has, named, pairNames, reranks } from "../models.js";
import { pane } from "../pane.js";
import { similarityPane } from "./similarity.js";

// In each text. A matcher's tokens get their places from an explanation, whose cost grows with the product of both.
const ALIGNED_CHARACTERS = 600;

const said = (pair) => (pair.score == null ? verdict(pair) : `a score of ${pair.score.toFixed(2)}`);

async function asked(model, texts, options) {
  const [pair] = await call("v1/predict", { model: model.id, input: [texts], ...options });
  return pair;
}

async function matched(model, texts, truncate) {
  const explain = texts.every((text) => text.length <= ALIGNED_CHARACTERS);
  const pair = await asked(model, texts, { explain, truncate });
  const scale = hint("From 0, for nothing in common, to 1, for the same meaning.");
  return unread(model, pair) ?? [heading(model, said(pair)), scale, ...wordByWord(pair, texts)];
}

// A cross-encoder gives no explanation.
async function scored(model, texts, truncate) {
  const pair = await asked(model, texts, { truncate: Boolean(truncate) });
  const title = heading(model, said(pair), truncate ? "Read only their start" : "");
  return [title, ...texts.map((text) => textBox(text, text)), wholeChances(pair)];
}

function judged(model, pair, texts) {
  const sides = [withRest(pair.explanation, texts[0]), withRest(pair.second_explanation, texts[1])];
  const [[first, firstKey], [second, key]] = sides.map((side) => colouredText(pair, side));
  const reasons = sides.flatMap((side) => side.reasons).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const notes = [...new Set(sides.flatMap((side) => side.notes))];
  const both = { ...sides[0], text: texts.join(" "), reasons, notes };
  return [
    heading(model, said(pair), extent(...sides)),
    first,
    second,
    key || firstKey,
    element("div", { className: "findings" }, wholeChances(pair), ...findings(pair, both)),
    pair.alignment && attention(pair, pairNames(model)),
  ];
}

async function answer(model, texts, truncate) {
  if (has(model, "matching")) return matched(model, texts, truncate);
  if (reranks(model) || truncate) return scored(model, texts, truncate);
  try {
    const pair = await asked(model, texts, { explain: true, truncate: true });
    return unread(model, pair) ?? judged(model, pair, texts);
  } catch (failure) {
    if (failure.param !== "explain") throw failure;
    return scored(model, texts, truncate);
  }
}

export function pairPanes({ model: id, premise, hypothesis }) {
  const [model, texts] = [named(id), [premise, hypothesis]];
  const names = pairNames(model);
  if (!has(model, "pairs")) return [similarityPane(model, texts, names)];
  const fields = { "input[0][0]": names[0], "input[0][1]": names[1] };
  return [pane({ model, fields }, (truncate) => answer(model, texts, truncate))];
}
