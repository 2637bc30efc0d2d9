// How the words of two texts line up: a matcher's, word by word, and an attention model's, as a table.

import { element, hint, marked, slicer } from "../dom.js";
import { textBox } from "./text.js";
import { percent } from "./verdicts.js";

const MOST_CELLS = 10000;
// A word that gives no other this share of its attention has no match.
const LEAST_SHARE = 0.5;
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

const overlap = (one, other) => one.start < other.stop && other.start < one.stop;

// Its whole words and its marks, each with its place among the code points, and whether it is among the differences.
function wordsOf(text, differences) {
  let stop = 0;
  const spans = Array.from(WORDS.segment(text), ({ segment }) => ({
    text: segment,
    start: stop,
    stop: (stop += Array.from(segment).length),
  }));
  const differs = (word) => differences.some((span) => overlap(span, word));
  return spans.filter((word) => word.text.trim()).map((word) => ({ ...word, differs: differs(word) }));
}

const tokensIn = (word, { token_spans: spans }) =>
  spans.flatMap(([start, stop], token) => (overlap(word, { start, stop }) ? [token] : []));

// Each word of the second text, under the word of the first that it attends to most.
function columns({ alignment, explanation, second_explanation: secondExplanation }, first, second) {
  const targets = first.map((word) => tokensIn(word, explanation));
  const written = (word) => element(word.differs ? "mark" : "bdi", {}, word.text);
  const read = second.filter((word) => tokensIn(word, secondExplanation).length);
  const items = read.map((word) => {
    const rows = tokensIn(word, secondExplanation).map((token) => alignment[token]);
    const share = (tokens) => rows.flatMap((row) => tokens.map((token) => row[token])).reduce((a, b) => a + b, 0);
    const shares = targets.map((tokens) => share(tokens) / rows.length);
    const best = shares.indexOf(Math.max(...shares));
    const match = shares[best] >= LEAST_SHARE ? written(first[best]) : element("span", { ariaLabel: "no match" }, "–");
    return element("li", {}, match, written(word));
  });
  const list = element("ol", { className: "aligned", dir: "auto" }, ...items);
  const key = hint("Each word of the second text, under its match in the first.");
  return element("div", {}, element("h3", {}, "Word by word"), list, key);
}

// The pair has its tokens' places only if it was explained.
export function wordByWord(pair, texts) {
  const words = [wordsOf(texts[0], pair.differences), wordsOf(texts[1], pair.second_differences)];
  const differing = words.map((side) => side.filter((word) => word.differs));
  return [
    ...texts.map((text, side) => textBox(text, ...marked(text, differing[side]))),
    hint(differing.flat().length ? "The words that differ are marked." : "It finds no word that differs."),
    pair.explanation ? columns(pair, ...words) : hint("These texts are too long to set out word by word."),
  ];
}

function typedTokens({ text, token_spans: spans }) {
  const slice = slicer(text);
  return spans.map((span) => slice(...span));
}

// A row for each word of the second text, and a column for each of the first.
export function attention({ explanation, second_explanation: second, alignment: weights }, names) {
  const [columns, rows] = [typedTokens(explanation), typedTokens(second)];
  if (columns.length * rows.length > MOST_CELLS) return hint("This pair is too long to draw its alignment.");
  const table = element("table", { className: "alignment" });
  const heading = (text, scope) => element("th", { scope }, text);
  const cell = (one) =>
    element("td", { className: one < 0.1 ? "faint" : "", variables: { share: percent(one) } }, Math.round(100 * one));
  table.insertRow().append(element("td"), ...columns.map((token) => heading(token, "col")));
  rows.forEach((token, row) => table.insertRow().append(heading(token, "row"), ...weights[row].map(cell)));
  const [across, down] = names.map((name) => name.toLowerCase());
  const caption = element("h3", {}, `Where each word of the ${down} looks in the ${across}, in per cent`);
  return element("div", {}, caption, element("div", { className: "scroll", tabIndex: 0 }, table));
}
