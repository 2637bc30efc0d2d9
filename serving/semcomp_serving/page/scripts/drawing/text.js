// The text as it was typed, with its words coloured in place.

import { element, hint, slicer } from "../dom.js";
import { decisive } from "./findings.js";
import { SENTIMENT, chip, colour, isSentiment, labelsOf } from "./verdicts.js";

const [FOR, AGAINST] = [SENTIMENT["very positive"], SENTIMENT["very negative"]];
const FAINTEST = 0.15;
// A text of more characters scrolls in a box, so that what is said of it stays near.
const LONG = 1200;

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

// For a heading: how much of these texts was read, unless all was.
export function extent(...explanations) {
  if (!explanations.some(({ cut }) => cut)) return "";
  if (explanations[0].columns) return "Read only the start of the row's longest texts";
  const sum = (counts) => counts.reduce((a, b) => a + b).toLocaleString("en");
  const whole = explanations.map(({ text }) => Array.from(text).length);
  const read = explanations.map(({ cut, token_spans: spans }, side) => (cut ? spans.at(-1)[1] : whole[side]));
  return `Read only the first ${sum(read)} of ${sum(whole)} characters`;
}

export function textBox(text, ...children) {
  const long = text.length > LONG ? { className: "text long", tabIndex: 0 } : { className: "text" };
  return element("p", { ...long, dir: "auto" }, ...children);
}

// `afterSentence(sentence, index)` may give something to stand at that sentence's end.
export function colouredText(prediction, explanation, afterSentence = () => null) {
  const { text, token_spans: spans, turns, sentences, cut } = explanation;
  const [slice, { colours, key }] = [slicer(text), shades(prediction, explanation)];
  const [paragraph, reasons] = [textBox(text), decisive(explanation)];
  let [done, sentence, column] = [0, 0, undefined];
  spans.forEach(([first, last], token) => {
    const [start, stop] = [Math.max(first, done), Math.max(last, done)];
    const within = (span) => span.start <= start && start < span.stop;
    const across = (span) => span.start < done && start < span.stop;
    // Each of a row's texts starts a line, under its column's name.
    const opens = sentences[sentence]?.column !== column && sentences[sentence]?.column;
    const gap = element("span", opens ? { className: "column" } : {}, opens ? "" : slice(done, start));
    if (opens) gap.dataset.name = column = opens;
    const word = element("span", colours[token] ? { className: "shaded", variables: { colour: colours[token] } } : {});
    gap.classList.toggle("reason", reasons.some(across));
    word.classList.toggle("reason", reasons.some(within));
    word.classList.toggle(
      "cue",
      turns.some(({ cue }) => within(cue)),
    );
    word.append(slice(start, stop));
    paragraph.append(gap, word);
    done = stop;
    if (sentences[sentence]?.stop <= stop) paragraph.append(afterSentence(sentences[sentence], sentence++) ?? "");
  });
  paragraph.append(element("span", { className: cut ? "unread" : "" }, slice(done)));
  return [paragraph, key.length > 0 && hint(...key)];
}
