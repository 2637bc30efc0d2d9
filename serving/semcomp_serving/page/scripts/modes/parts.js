// A text that is over its model's limit, read whole: each part has its own answer, and the text has their mean.

import { call } from "../api.js";
import { counted, element, hint, shortened } from "../dom.js";
import { chip, colourOf, heading, isUnread, labelsOf, unread, verdict, wholeChances } from "../drawing/verdicts.js";
import { pane } from "../pane.js";

const MOST_PARTS = 200;
// In a request: half of what a server takes by default.
const TOKENS = 4096;
// Few texts have shorter tokens than this. If one has, its parts are halved.
const CHARACTERS_A_TOKEN = 3.5;
const SHORTEST = 16;
// The best first: after a sentence, a line or a word.
const BREAKS = [/^.*(?:[.!?]["'”’)]*\s|[。！？।])/s, /^.*\n/s, /^.*\s/s];

export const isTooLong = ({ code }) => ["context_length_exceeded", "too_many_tokens", "body_too_large"].includes(code);

function partAt(text, start, size) {
  const most = text.slice(start, start + size);
  if (start + size >= text.length) return most;
  const found = BREAKS.map((pattern) => most.match(pattern)?.[0]);
  return found.find((part) => part?.length > size / 2) ?? most.replace(/[\ud800-\udbff]$/, "");
}

// The parts from `start` on, as many as go in one request.
function partsFrom(text, start, size, count) {
  const parts = [];
  for (; start < text.length && parts.length < count; start += parts.at(-1).length)
    parts.push(partAt(text, start, size));
  return parts;
}

// A part that has no words, as in a long run of spaces, is left out.
async function predicted(model, texts) {
  if (!texts.length) return [];
  try {
    const predictions = await call("v1/predict", { model: model.id, input: texts, truncate: false });
    return predictions.map((prediction, index) => ({ text: texts[index], prediction }));
  } catch (failure) {
    if (failure.code !== "blank_text") throw failure;
    return predicted(model, texts.toSpliced(Number(failure.param.match(/\d+/)[0]), 1));
  }
}

async function read(model, text) {
  const [parts, tokens] = [[], Math.min(model.max_tokens, TOKENS)];
  let [done, size] = [0, Math.max(SHORTEST, Math.floor(CHARACTERS_A_TOKEN * tokens))];
  while (done < text.length && parts.length < MOST_PARTS) {
    const texts = partsFrom(text, done, size, Math.min(Math.floor(TOKENS / tokens), MOST_PARTS - parts.length));
    try {
      parts.push(
        ...(await predicted(
          model,
          texts.filter((one) => one.trim()),
        )),
      );
      done += texts.join("").length;
    } catch (failure) {
      if (!isTooLong(failure) || (size >>= 1) < SHORTEST) throw failure;
    }
  }
  return { parts, done };
}

// Each part counts by its tokens. Of several labels, the text has those that any part has.
function together(predictions) {
  const [first, total] = [predictions[0], predictions.reduce((sum, one) => sum + one.tokens.length, 0)];
  const mean = (value) => predictions.reduce((sum, one) => sum + value(one) * one.tokens.length, 0) / total;
  if (!first.probabilities) return { score: mean((one) => one.score) };
  const pool = first.labels ? (value) => Math.max(...predictions.map(value)) : mean;
  const pooled = labelsOf(first).map((label) => [label, pool((one) => one.probabilities[label])]);
  const probabilities = Object.fromEntries(pooled);
  const ranked = pooled.sort((a, b) => b[1] - a[1]).map(([label]) => label);
  if (!first.labels) return { probabilities, label: predictions.every((one) => one.label === null) ? null : ranked[0] };
  return { probabilities, labels: ranked.filter((label) => predictions.some((one) => one.labels.includes(label))) };
}

// It is explained when it is first opened.
function folded(model, { text, prediction }, explain) {
  const said = chip(verdict(prediction), colourOf(prediction, labelsOf(prediction)));
  const summary = element("summary", {}, said, " ", element("bdi", {}, shortened(text.trim(), 60)));
  const details = element("details", {}, summary);
  const fill = () => details.append(pane({ name: model.id }, () => explain(text.trim())));
  details.addEventListener("toggle", fill, { once: true });
  return element("li", {}, details);
}

// `explain(text)` gives what is shown of one part.
export async function inParts(model, text, explain) {
  const { parts, done } = await read(model, text);
  const predictions = parts.map((part) => part.prediction).filter((one) => !isUnread(one));
  if (!predictions.length) return parts.length ? unread(model, parts[0].prediction) : explain(text);

  const [seen, all] = [text.slice(0, done), text].map((one) => Array.from(one).length.toLocaleString("en"));
  const skipped = parts.length - predictions.length;
  const extent = `Read ${seen === all ? "all" : `only the first ${seen} of`} ${all} characters`;
  const list = element("ol", { className: "parts" }, ...parts.map((part) => folded(model, part, explain)));
  const how = `That is more than the model takes at once, so it read ${counted(parts.length, "part")}.`;
  if (predictions[0].tags) return [heading(model, "a parse", extent), hint(how, " Open one for its trees."), list];

  const whole = together(predictions);
  const pooling = whole.labels ? " The text has each label that a part has." : " This is their mean.";
  return [
    heading(model, verdict(whole), skipped ? `${extent}, less ${counted(skipped, "part")} that it abstained on` : extent),
    hint(how, pooling, " Open one to see what decided it."),
    element("div", { className: "findings" }, wholeChances(whole)),
    list,
  ];
}
