// The text as it was typed, with its words coloured in place, and what decided its answer.

import { element, hint, quoted, slicer } from "./dom.js";
import { SENTIMENT, chip, colour, isSentiment, labelsOf } from "./verdicts.js";

const [FOR, AGAINST] = [SENTIMENT["very positive"], SENTIMENT["very negative"]];
const FAINTEST = 0.15;

// A colour for each token, or none; and a key to the colours.
function shades(prediction, explanation) {
  const labels = labelsOf(prediction);
  if (prediction.phrases && prediction.probabilities && explanation.phrases_supervised) {
    const words = prediction.phrases.filter((node) => node.stop - node.start === 1);
    const shown = labels.filter((label) => label.toLowerCase() !== "neutral");
    return {
      colours: words.map(({ label }) => shown.includes(label) && colour(label, labels)),
      key: ["Each word by itself: ", ...shown.map((label) => chip(label, colour(label, labels)))],
    };
  }
  const { token_effects: effects, about } = explanation;
  const strongest = Math.max(0, ...effects.map(Math.abs));
  if (!strongest) return { colours: [], key: [] };
  // Blue is never for a negative sentiment.
  const negative = isSentiment(labels) && about.some((label) => /negative/i.test(label));
  const [up, down] = negative ? [AGAINST, FOR] : [FOR, AGAINST];
  const mixed = (share) => `color-mix(in srgb, ${share > 0 ? up : down} ${25 + 75 * Math.abs(share)}%, white)`;
  const names = about.length ? [`for ${about.join(" or ")}`, "against"] : ["raises the score", "lowers it"];
  return {
    colours: effects.map((effect) => Math.abs(effect) > FAINTEST * strongest && mixed(effect / strongest)),
    key: ["By leaving it out, each word: ", chip(names[0], up), chip(names[1], down)],
  };
}

// Of a very long text, the server explains and returns the start alone.
export const withRest = (explanation, text) => ({ ...explanation, text });

// `afterSentence(sentence, index)` may give something to stand at that sentence's end.
export function colouredText(prediction, explanation, afterSentence = () => null) {
  const { text, token_spans: spans, reasons, turns, sentences, cut } = explanation;
  const [slice, { colours, key }] = [slicer(text), shades(prediction, explanation)];
  const paragraph = element("p", { className: "text", dir: "auto" });
  let [done, sentence] = [0, 0];
  spans.forEach(([first, last], token) => {
    const [start, stop] = [Math.max(first, done), Math.max(last, done)];
    const within = (span) => span.start <= start && start < span.stop;
    const across = (span) => span.start < done && start < span.stop;
    const gap = element("span", {}, slice(done, start));
    const word = element("span", colours[token] ? { className: "shaded", variables: { colour: colours[token] } } : {});
    gap.classList.toggle("reason", reasons.some(across));
    word.classList.toggle("reason", reasons.some(within));
    word.classList.toggle("cue", turns.some(({ cue }) => within(cue)));
    word.append(slice(start, stop));
    paragraph.append(gap, word);
    done = stop;
    if (sentences[sentence]?.stop <= stop) paragraph.append(afterSentence(sentences[sentence], sentence++) ?? "");
  });
  paragraph.append(element("span", { className: cut ? "unread" : "" }, slice(done)));
  return [paragraph, key.length > 0 && hint(...key)];
}

export function findings({ reasons, turns, about, notes }) {
  const effect = (value) =>
    about.length ? `${Math.round(100 * value)} points` : `${value > 0 ? "+" : ""}${Number(value.toPrecision(3))}`;
  const reason = (one) => element("li", {}, quoted(one.text), element("small", {}, ` ${effect(one.effect)}`));
  const turn = ({ cue, before, after, text }) =>
    element("li", {}, quoted(cue.text), ` turns ${before} to ${after}`, element("small", {}, " in ", quoted(text)));
  const list = (className, heading, items) =>
    items.length > 0 && element("div", { className }, element("h3", {}, heading), element("ul", {}, ...items));
  return [
    list("reasons", element("span", { className: "reason" }, "Decided by"), reasons.map(reason)),
    list("turns", element("span", { className: "cue" }, "Turned by"), turns.map(turn)),
    ...notes.map((note) => hint(note)),
  ];
}
