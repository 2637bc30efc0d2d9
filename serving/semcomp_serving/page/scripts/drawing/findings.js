// What decided an answer: the phrases and columns without which it is less sure, and the words that turned it.

import { breakable, element, hint, quoted, small } from "../dom.js";
import { number, percent } from "./verdicts.js";

// As in the library: a phrase decided an answer only if the probability falls by so much without it.
const LEAST_FALL = 0.01;
// The heading says that.
const CUT_NOTE = "The model read the first";

export const decisive = ({ reasons, about }) => reasons.filter(({ effect }) => !about.length || effect >= LEAST_FALL);

const part = (className, heading, ...contents) =>
  element("div", { className }, element("h3", {}, heading), ...contents);
const list = (items) => element("ul", {}, ...items.map((contents) => element("li", {}, ...contents)));

// An effect is shown as the answer with a part and without it, in the answer's own unit.
function measure({ probabilities, score }, about) {
  const whole = about.length ? about.reduce((sum, label) => sum + probabilities[label], 0) : score;
  const written = about.length ? percent : number;
  return {
    change: ({ effect }) => small(` ${written(whole)} → ${written(whole - effect)}`),
    key: (thing) =>
      hint(
        ...(about.length ? ["The chance of ", breakable(about.join(" or "))] : ["The score"]),
        `, with the ${thing} → without it.`,
      ),
  };
}

function decidedBy(explanation, { change, key }) {
  const heading = element("span", { className: "reason" }, "Decided by");
  const item = (one) => [quoted(one.text), one.column && small(` in ${one.column},`), change(one)];
  const [reasons, [weightiest]] = [decisive(explanation), explanation.reasons];
  if (reasons.length) return part("reasons", heading, list(reasons.map(item)), key("phrase"));
  // A parser has no reasons, and nothing can be left out of one word.
  if (!explanation.token_effects.length || (!weightiest && !/\s/.test(explanation.text.trim()))) return null;
  const most = weightiest && hint(quoted(weightiest.text), " counts most, and the answer is as sure without it.");
  return part("reasons", heading, element("p", {}, "No one phrase."), most);
}

function turnedBy(turns) {
  const item = ({ cue, before, after, text }) => [
    quoted(cue.text),
    breakable(` turns ${before} to ${after}`),
    small(" in ", quoted(text)),
  ];
  return part("turns", element("span", { className: "cue" }, "Turned by"), list(turns.map(item)));
}

export function findings(prediction, explanation) {
  const { columns = [], turns, about, notes } = explanation;
  const measured = measure(prediction, about);
  const column = (one) => [breakable(one.column), measured.change(one)];
  return [
    columns.length > 0 && part("by-column", "By column", list(columns.map(column)), measured.key("column")),
    decidedBy(explanation, measured),
    turns.length > 0 && turnedBy(turns),
    ...notes.filter((note) => !note.startsWith(CUT_NOTE)).map((note) => hint(note)),
  ];
}
