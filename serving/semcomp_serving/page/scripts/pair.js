// A pair's label or score, the words that decided it, and their alignment.

import { call } from "./api.js";
import { element, hint, slicer } from "./dom.js";
import { named } from "./form.js";
import { pane } from "./pane.js";
import { colouredText, findings, withRest } from "./text.js";
import { chances, labelsOf, percent, unread, verdict } from "./verdicts.js";

const MOST_CELLS = 10000;
const FIELDS = { "input[0][0]": "Premise", "input[0][1]": "Hypothesis" };

function typedTokens({ text, token_spans: spans }) {
  const slice = slicer(text);
  return spans.map((span) => slice(...span));
}

// A row for each word of the hypothesis, and a column for each of the premise.
function alignment({ explanation, second_explanation: second, alignment: weights }) {
  const [columns, rows] = [typedTokens(explanation), typedTokens(second)];
  if (columns.length * rows.length > MOST_CELLS) return hint("This pair is too long to draw its alignment.");
  const table = element("table", { className: "alignment" });
  const heading = (text, scope) => element("th", { scope }, text);
  const cell = (one) =>
    element("td", { className: one < 0.1 ? "faint" : "", variables: { share: percent(one) } }, Math.round(100 * one));
  table.insertRow().append(element("td"), ...columns.map((token) => heading(token, "col")));
  rows.forEach((token, row) => table.insertRow().append(heading(token, "row"), ...weights[row].map(cell)));
  const caption = element("h3", {}, "Where each word of the hypothesis looks in the premise, in per cent");
  return element("div", {}, caption, element("div", { className: "scroll", tabIndex: 0 }, table));
}

function judged(model, pair) {
  const sides = [pair.explanation, pair.second_explanation];
  const [[premise, firstKey], [hypothesis, key]] = sides.map((side) => colouredText(pair, side));
  const reasons = sides.flatMap((side) => side.reasons).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const both = { ...sides[0], reasons, notes: [...new Set(sides.flatMap((side) => side.notes))] };
  const whole = element("div", {}, element("h3", {}, "The whole"), chances(pair, labelsOf(pair)));
  return [
    element("h2", {}, `${model.id}: ${pair.score == null ? verdict(pair) : `a score of ${pair.score.toFixed(2)}`}`),
    premise,
    hypothesis,
    key || firstKey,
    element("div", { className: "findings" }, whole, ...findings(both)),
    pair.alignment && alignment(pair),
  ];
}

export function pairPanes({ model: id, premise, hypothesis }, models) {
  const model = named(models, id);
  const answer = async (truncate) => {
    const [pair] = await call("v1/predict", { model: id, input: [[premise, hypothesis]], explain: true, truncate });
    pair.explanation = withRest(pair.explanation, premise);
    pair.second_explanation = withRest(pair.second_explanation, hypothesis);
    return unread(model, pair) ?? judged(model, pair);
  };
  return [pane({ model, fields: FIELDS }, answer)];
}
