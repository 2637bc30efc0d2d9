// One explained prediction: its text, a mark after each sentence that opens its tree, and the findings.

import { element, hint, slicer, small } from "../dom.js";
import { findings } from "./findings.js";
import { colouredText } from "./text.js";
import { drawTree } from "./tree.js";
import { SENTIMENT, chip, colourOf, labelsOf, verdict, wholeChances } from "./verdicts.js";

// Its words are drawn by the style sheet, so that the text beside it can be copied as it was typed.
function sentenceMark(prediction, sentence, index, place) {
  const alone = prediction.explanation.sentences.length === 1;
  if (alone && !prediction.phrases) return null;
  const variables = { colour: colourOf(sentence, labelsOf(prediction)) };
  const mark = element(prediction.phrases ? "button" : "span", { className: "sentence", variables });
  mark.dataset.says = alone ? "tree" : verdict(sentence).replaceAll("_", "_\u200b");
  if (!prediction.phrases) return mark;

  function close() {
    mark.ariaExpanded = "false";
    place.replaceChildren();
    mark.focus();
  }

  function open(unasked) {
    for (const other of mark.parentElement.querySelectorAll("button")) other.ariaExpanded = String(other === mark);
    drawTree(prediction, sentence, place, close, unasked);
  }

  const ariaLabel = `Tree of sentence ${index + 1}: ${verdict(sentence)}`;
  const onclick = () => (mark.ariaExpanded === "true" ? close() : open(false));
  return Object.assign(mark, { ariaLabel, ariaExpanded: "false", onclick, open });
}

function knownWhole({ known, explanation }) {
  const [slice, spans] = [slicer(explanation.text), explanation.token_spans];
  const items = known.map(({ start, stop, source, grade }) => {
    const [label, shade] = Object.entries(SENTIMENT)[grade];
    return element("li", {}, chip(slice(spans[start][0], spans[stop - 1][1]), shade), small(` ${label}, ${source}`));
  });
  const list = items.length ? element("ul", {}, ...items) : hint("No phrase here.");
  return element("div", { className: "known" }, element("h3", {}, "◆ Known whole"), list);
}

export function explained(prediction) {
  const [{ explanation, entities, known }, place] = [prediction, element("div")];
  const mark = (sentence, index) => sentenceMark(prediction, sentence, index, place);
  const [text, key] = colouredText(prediction, explanation, mark);
  const found = [wholeChances(prediction), ...findings(prediction, explanation), known && knownWhole(prediction)];
  // A parser has nothing to show but its tree.
  if (prediction.tags) text.querySelector("button")?.open(true);
  return [
    text,
    key,
    entities && hint(entities.map((one, index) => `e${index + 1}: ${one.text}`).join("; ")),
    place,
    element("div", { className: "findings" }, ...found),
  ];
}
