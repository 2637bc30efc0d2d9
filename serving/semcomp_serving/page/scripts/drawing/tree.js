// One sentence's tree. Its words run across if they and the labels fit. Otherwise it is an outline, a phrase to a line.

import { button, element, hint, slicer } from "../dom.js";
import { chances, colour, labelsOf, percent, verdict } from "./verdicts.js";

// In an outline a longer phrase shows its ends alone, for its parts follow.
const MOST_WORDS = 12;

// The smallest subtree over the sentence. Phrases arrive with children before their parent.
function subtree({ phrases, explanation }, sentence) {
  const [spans, slice, open] = [explanation.token_spans, slicer(explanation.text), []];
  const nodes = phrases.map((phrase) => ({ ...phrase, from: spans[phrase.start][0], to: spans[phrase.stop - 1][1] }));
  for (const node of nodes) {
    node.children = node.stop - node.start > 1 ? open.splice(-2) : [];
    node.height = Math.max(-1, ...node.children.map((child) => child.height)) + 1;
    for (const child of node.children) child.parent = node;
    open.push(node);
  }
  const root = nodes.find((node) => node.from <= sentence.start && sentence.stop <= node.to) ?? nodes.at(-1);
  const inside = nodes.filter((node) => root.start <= node.start && node.stop <= root.stop);
  root.parent = undefined;
  return inside.map((node) => Object.assign(node, { text: slice(node.from, node.to) || node.text }));
}

// The nearest phrase to one side: the sibling of this phrase, or of its lowest ancestor that has one there.
function beside(node, side) {
  while (node.parent?.children[side] === node) node = node.parent;
  return node.parent?.children[side];
}

function move(event, node, isOutline) {
  const keys = isOutline ? ["Left", "Right", "Up", "Down"] : ["Up", "Down", "Left", "Right"];
  const way = keys.indexOf(event.key.replace("Arrow", ""));
  if (way < 0) return;
  event.preventDefault();
  [node.parent, node.children[0], beside(node, 0), beside(node, 1)][way]?.button.focus();
}

const fromTheTop = (node) => [node, ...node.children.flatMap(fromTheTop)];
const depthOf = (node) => (node.parent ? depthOf(node.parent) + 1 : 0);

function elided(text) {
  const words = text.split(/\s+/);
  return words.length > MOST_WORDS ? `${words.slice(0, 5).join(" ")} … ${words.slice(-3).join(" ")}` : text;
}

function phraseButton(node, root, labels, known) {
  const whole = known.some((one) => one.start === node.start && one.stop === node.stop);
  const variables = {
    words: `${node.start - root.start + 1} / ${node.stop - root.start + 1}`,
    levels: `${node.parent ? root.height - node.parent.height + 2 : 1} / ${root.height - node.height + 2}`,
    depth: depthOf(node),
    colour: colour(node.label, labels),
  };
  const className = `${node.height ? "branch" : "word"}${whole ? " whole" : ""}`;
  const ariaLabel = `${node.text}: ${verdict(node)}${whole ? ", known whole" : ""}`;
  const chance = node.probabilities?.[node.label];
  const sure = chance !== undefined && element("span", { className: "sure" }, ` ${percent(chance)}`);
  const words = element("bdi", { className: "words" }, elided(node.text));
  const says = element("span", { className: "says" }, node.label, sure);
  return element("button", { className, ariaLabel, variables }, words, says);
}

// Puts it in `place`, and brings it into view unless it is `unasked`. `close` takes it away.
export function drawTree(prediction, sentence, place, close, unasked) {
  const [root, labels] = [subtree(prediction, sentence).at(-1), labelsOf(prediction)];
  const nodes = fromTheTop(root);
  const variables = { height: Math.max(root.height, 1) };
  const tree = element("div", { className: "tree", role: "group", ariaLabel: "Phrases", variables });
  const detail = element("div", { className: "detail" });

  function choose(node) {
    for (const one of nodes) one.button.tabIndex = one === node ? 0 : -1;
    const said = node.probabilities ? chances(node) : element("p", {}, verdict(node));
    detail.replaceChildren(element("p", { className: "phrase", dir: "auto" }, node.text), said);
  }

  // Trying the other layout may move the page, so that is done only for a new width.
  let fitted = 0;
  function fit() {
    if (fitted === (fitted = ruler.clientWidth)) return;
    tree.classList.remove("outline");
    const overflows = (box) => box.scrollWidth > box.clientWidth;
    tree.classList.toggle("outline", [tree, ...tree.children].some(overflows));
  }

  for (const node of nodes) {
    node.button = phraseButton(node, root, labels, prediction.known ?? []);
    for (const event of ["pointermove", "focus", "click"]) node.button.addEventListener(event, () => choose(node));
    node.button.addEventListener("keydown", (event) => move(event, node, tree.classList.contains("outline")));
  }
  tree.append(...nodes.map((node) => node.button));
  choose(root);

  const [help, ruler] = [hint("Each phrase, above its parts. The arrow keys move among them."), element("div")];
  place.replaceChildren(element("div", { className: "drawing" }, ruler, help, tree, detail, button("Close", close)));
  new ResizeObserver(fit).observe(ruler);
  if (unasked) return;
  fit();
  place.scrollIntoView({ block: place.offsetHeight < innerHeight ? "nearest" : "start" });
}
