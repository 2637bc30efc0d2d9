// One sentence's tree. Its words run across if they fit, and otherwise down the screen.

import { element, hint, slicer } from "./dom.js";
import { chances, colour, labelsOf, verdict } from "./verdicts.js";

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

function move(event, node, runsDown) {
  const keys = runsDown ? ["Left", "Right", "Up", "Down"] : ["Up", "Down", "Left", "Right"];
  const way = keys.indexOf(event.key.replace("Arrow", ""));
  if (way < 0) return;
  event.preventDefault();
  [node.parent, node.children[0], beside(node, 0), beside(node, 1)][way]?.button.focus();
}

function phraseButton(node, root, labels, known) {
  const whole = known.some((one) => one.start === node.start && one.stop === node.stop);
  const variables = {
    words: `${node.start - root.start + 1} / ${node.stop - root.start + 1}`,
    levels: `${node.parent ? root.height - node.parent.height + 2 : 1} / ${root.height - node.height + 2}`,
    colour: colour(node.label, labels),
  };
  const className = `${node.height ? "branch" : "word"}${whole ? " whole" : ""}`;
  const ariaLabel = `${node.text}: ${verdict(node)}${whole ? ", known whole" : ""}`;
  const shown = element("span", {}, node.height ? node.label : node.text);
  return element("button", { className, ariaLabel, variables }, shown);
}

export function drawTree(prediction, sentence) {
  const [nodes, labels] = [subtree(prediction, sentence), labelsOf(prediction)];
  const root = nodes.at(-1);
  const variables = { height: Math.max(root.height, 1) };
  const tree = element("div", { className: "tree", role: "group", ariaLabel: "Phrases", variables });
  const detail = element("div", { className: "detail" });

  function choose(node) {
    for (const one of nodes) one.button.tabIndex = one === node ? 0 : -1;
    const said = node.probabilities ? chances(node, labels) : element("p", {}, verdict(node));
    detail.replaceChildren(element("p", { className: "phrase", dir: "auto" }, node.text), said);
  }

  for (const node of nodes) {
    node.button = phraseButton(node, root, labels, prediction.known ?? []);
    for (const event of ["pointermove", "focus", "click"]) node.button.addEventListener(event, () => choose(node));
    node.button.addEventListener("keydown", (event) => move(event, node, tree.classList.contains("down")));
  }
  tree.append(...nodes.map((node) => node.button).reverse());
  choose(root);

  const help = hint("Point at a phrase, or tab to the tree and use the arrow keys.");
  const ruler = element("div");
  new ResizeObserver(() => {
    tree.classList.remove("down");
    tree.classList.toggle("down", root.height > 0 && tree.scrollWidth > tree.clientWidth);
  }).observe(ruler);
  return element("div", { className: "drawing" }, ruler, help, tree, detail);
}
