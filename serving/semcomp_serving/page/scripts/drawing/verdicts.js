// What a prediction says, in words and in colour.

import { breakable, element, hint, small } from "../dom.js";

export const SENTIMENT = {
  "very negative": "#e8825f",
  negative: "#f6c3a8",
  neutral: "#e4e4e4",
  positive: "#b3d4ec",
  "very positive": "#62a8d8",
};
const SHOWN_LABELS = 6;

export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (value) => String(Math.abs(value) < 1000 ? Number(value.toPrecision(4)) : Math.round(value));
export const isSentiment = (labels) => labels.every((one) => Object.hasOwn(SENTIMENT, one.toLowerCase()));

// A prediction has a label, which is null if the model abstains; or several labels; or a score alone.
export function verdict({ label, labels, probabilities, score }) {
  const named = (one) => (probabilities ? `${one} ${percent(probabilities[one])}` : one);
  if (labels) return labels.map(named).join(", ") || "no labels";
  if (label === undefined) return score == null ? "abstained" : number(score);
  return label === null ? "abstained" : named(label);
}

// `extent` says how much of the text the answer is of, if that is in question.
export const heading = (model, said, extent = "") =>
  element("h2", {}, breakable(`${model.id}: ${said}`), extent ? small(` ${extent}`) : null);

export const isUnread = ({ label, labels, score, reason }) =>
  Boolean(reason) && label == null && !labels?.length && score == null;

// All that is shown of a text that the model cannot read, for its probabilities mean nothing.
export function unread(model, prediction) {
  if (!isUnread(prediction)) return null;
  return [
    heading(model, "abstained"),
    hint(`No ${"score" in prediction ? "score" : "label"}, for ${prediction.reason}.`),
  ];
}

export function labelsOf({ probabilities, phrases = [] }) {
  return probabilities ? Object.keys(probabilities) : [...new Set(phrases.map((node) => node.label))];
}

export function colour(label, labels) {
  if (!labels.includes(label)) return SENTIMENT.neutral;
  if (isSentiment(labels)) return SENTIMENT[label.toLowerCase()];
  return `hsl(${(205 + 137.5 * labels.indexOf(label)) % 360} 60% 78%)`;
}

export const chip = (text, shade) =>
  element("span", { className: "chip", variables: { colour: shade } }, breakable(text));

export const colourOf = (prediction, labels) => colour(prediction.label ?? prediction.labels?.[0], labels);

// Each label has a line to itself, with its bar beneath. Of many labels, the likeliest are shown.
export function chances({ probabilities }) {
  let labels = Object.keys(probabilities);
  const all = labels;
  if (all.length > SHOWN_LABELS) {
    const likeliest = all.toSorted((a, b) => probabilities[b] - probabilities[a]).slice(0, SHOWN_LABELS);
    labels = likeliest.filter((label, place) => place < 3 || probabilities[label] >= 0.005);
  }
  const rows = labels.map((label) => {
    const share = percent(probabilities[label]);
    const variables = { colour: colour(label, all), share };
    return element("li", { variables }, breakable(label), element("span", {}, share));
  });
  const more = all.length > labels.length && element("li", {}, small(`and ${all.length - labels.length} more`));
  return element("ul", { className: "chances" }, ...rows, more);
}

export const wholeChances = (prediction) =>
  prediction.probabilities && element("div", {}, element("h3", {}, "The whole"), chances(prediction));
