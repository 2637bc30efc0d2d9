// A text's label and its explanation, beside those of a second text or model if that is asked for.

import { call } from "./api.js";
import { element, hint, slicer } from "./dom.js";
import { can, named } from "./form.js";
import { pane } from "./pane.js";
import { colouredText, findings, withRest } from "./text.js";
import { drawTree } from "./tree.js";
import { SENTIMENT, chances, chip, colour, labelsOf, unread, verdict } from "./verdicts.js";

// Its words are drawn by the style sheet, so that the text beside it can be copied as it was typed.
function sentenceMark(prediction, sentence, index, place) {
  const alone = prediction.explanation.sentences.length === 1;
  if (alone && !prediction.phrases) return null;
  const variables = { colour: colour(sentence.label, labelsOf(prediction)) };
  const mark = element(prediction.phrases ? "button" : "span", { className: "sentence", variables });
  mark.dataset.says = alone ? "tree" : verdict(sentence);
  if (!prediction.phrases) return mark;
  return Object.assign(mark, {
    ariaLabel: `Tree of sentence ${index + 1}: ${verdict(sentence)}`,
    ariaExpanded: "false",
    onclick() {
      const opens = mark.ariaExpanded === "false";
      for (const other of mark.parentElement.querySelectorAll("button")) other.ariaExpanded = "false";
      mark.ariaExpanded = String(opens);
      place.replaceChildren(...(opens ? [drawTree(prediction, sentence)] : []));
      if (opens) place.scrollIntoView({ block: "nearest" });
    },
  });
}

function knownWhole({ known, explanation }) {
  const [slice, spans] = [slicer(explanation.text), explanation.token_spans];
  const items = known.map(({ start, stop, source, grade }) => {
    const [label, shade] = Object.entries(SENTIMENT)[grade];
    const typed = slice(spans[start][0], spans[stop - 1][1]);
    return element("li", {}, chip(element("bdi", {}, typed), shade), element("small", {}, ` ${label}, ${source}`));
  });
  const list = items.length ? element("ul", {}, ...items) : hint("No phrase here.");
  return element("div", { className: "known" }, element("h3", {}, "◆ Known whole"), list);
}

function labelled(model, prediction) {
  const [{ explanation, entities }, place] = [prediction, element("div")];
  const mark = (sentence, index) => sentenceMark(prediction, sentence, index, place);
  const whole = element("div", {}, element("h3", {}, "The whole"), chances(prediction, labelsOf(prediction)));
  const contents = [
    element("h2", {}, `${model.id}: ${verdict(prediction)}`),
    ...colouredText(prediction, explanation, mark),
    entities && hint(entities.map((one, index) => `e${index + 1}: ${one.text}`).join("; ")),
    model.columns && hint(`The text was read as the column ${model.columns.texts[0]}, with the other columns blank.`),
    place,
    element(
      "div",
      { className: "findings" },
      prediction.probabilities && whole,
      ...findings(explanation),
      prediction.known && knownWhole(prediction),
    ),
  ];
  // A parser has nothing to show but its tree.
  if (prediction.tags) contents[1].querySelector("button")?.onclick();
  return contents;
}

// A model of several columns gets the text as its first, and the others blank.
function asRow({ texts, features }, text) {
  return Object.fromEntries([...texts, ...features].map((name, index) => [name, index ? null : text]));
}

function labelPane(model, text, field) {
  return pane({ model, fields: { "input[0]": field } }, async (truncate) => {
    const input = model.columns ? asRow(model.columns, text) : text;
    const [prediction] = await call("v1/predict", { model: model.id, input, explain: true, truncate });
    const explanation = withRest(prediction.explanation, text);
    return unread(model, prediction) ?? labelled(model, { ...prediction, explanation });
  });
}

// If either text is refused, its own pane says why.
function cosine(model, source, input) {
  const line = element("p", { className: "cosine" });
  call("v1/similarity", { model: model.id, source, input }).then(
    ([{ similarity }]) => line.append(`The cosine of the two texts' vectors is ${similarity.toFixed(3)}.`),
    () => line.remove(),
  );
  return line;
}

export function labelPanes({ model, text, compare, second, rival }, models) {
  const [first, other] = [named(models, model), named(models, rival)];
  const panes = [labelPane(first, text, "Text")];
  if (compare) panes.push(labelPane(other, second || text, second ? "Second text" : "Text"));
  if (compare && second && other === first && can(first, "rank")) panes.push(cosine(first, text, second));
  return panes;
}
