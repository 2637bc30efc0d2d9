// What a prediction says, in words and in colour.

import { element, hint } from "./dom.js";

export const SENTIMENT = {
  "very negative": "#e8825f",
  negative: "#f6c3a8",
  neutral: "#e4e4e4",
  positive: "#b3d4ec",
  "very positive": "#62a8d8",
};
const SHOWN_LABELS = 6;

export const percent = (share) => `${Math.round(100 * share)}%`;
export const isSentiment = (labels) => labels.every((one) => Object.hasOwn(SENTIMENT, one.toLowerCase()));

// A prediction has a label, which is null if the model declines; or several labels; or a score alone.
export function verdict({ label, labels, probabilities, score }) {
  const named = (one) => (probabilities ? `${one} ${percent(probabilities[one])}` : one);
  if (labels) return labels.map(named).join(", ") || "no labels";
  if (label === undefined) return String(Number(score?.toPrecision(6)));
  return label === null ? "declined" : named(label);
}

// All that is shown of a text that the model cannot read, for its probabilities mean nothing.
export function unread(model, { label, labels, score, reason }) {
  if (!reason || label != null || labels?.length || score != null) return null;
  return [element("h2", {}, `${model.id}: declined`), hint(`No label, for ${reason}.`)];
}

export function labelsOf({ probabilities, phrases = [] }) {
  return probabilities ? Object.keys(probabilities) : [...new Set(phrases.map((node) => node.label))];
}

export function colour(label, labels) {
  if (!labels.includes(label)) return SENTIMENT.neutral;
  if (isSentiment(labels)) return SENTIMENT[label.toLowerCase()];
  return `hsl(${(205 + 137.5 * labels.indexOf(label)) % 360} 60% 78%)`;
}

export const chip = (text, shade) => element("span", { className: "chip", variables: { colour: shade } }, text);

export function chances(prediction, labels) {
  const { probabilities } = prediction;
  const list = element("ul", { className: "chances" });
  if (!probabilities) return list;
  const many = labels.length > SHOWN_LABELS;
  const shown = many ? [...labels].sort((a, b) => probabilities[b] - probabilities[a]) : labels;
  for (const label of shown.slice(0, SHOWN_LABELS)) {
    const share = percent(probabilities[label]);
    const bar = element("span", { className: "bar", variables: { colour: colour(label, labels), share } });
    list.append(element("li", {}, element("span", {}, label), bar, element("span", {}, share)));
  }
  if (many) list.append(element("li", {}, `and ${labels.length - SHOWN_LABELS} more`));
  return list;
}
