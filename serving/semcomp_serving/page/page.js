// Whatever comes from a user or a model reaches the page through textContent alone.

const SENTIMENT = {
  "very negative": "#e8825f",
  negative: "#f6c3a8",
  neutral: "#e4e4e4",
  positive: "#b3d4ec",
  "very positive": "#62a8d8",
};
const SHOWN_LABELS = 8;
const MOST_CELLS = 10000;

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const sides = ["first", "second"].map((id) => ({
  text: byId(id).querySelector("input"),
  model: byId(id).querySelector("select"),
}));
let models = new Map();
let latest = 0;
const takesPairs = (model) => Boolean(models.get(model)?.abilities?.includes("pairs"));

function element(tag, className, text = "", style = {}) {
  const made = Object.assign(document.createElement(tag), { className, textContent: text });
  for (const [name, value] of Object.entries(style)) made.style.setProperty(`--${name}`, value);
  return made;
}

// A prediction has a label, which is null if the model declines; or several labels; or a score alone.
function verdict({ label, labels, probabilities, score }) {
  const named = (one) => (probabilities ? `${one} ${percent(probabilities[one])}` : one);
  if (labels) return labels.map(named).join(", ") || "no labels";
  if (label === undefined) return String(Number(score?.toPrecision(6)));
  return label === null ? "declined" : named(label);
}

function colour(label, labels) {
  if (label == null) return SENTIMENT.neutral;
  if (labels.every((one) => Object.hasOwn(SENTIMENT, one.toLowerCase()))) return SENTIMENT[label.toLowerCase()];
  return `hsl(${(205 + 137.5 * labels.indexOf(label)) % 360} 60% 78%)`;
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("key").value) headers.Authorization = `Bearer ${byId("key").value}`;
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const answer = await response.json();
  if (response.status === 401) {
    byId("unlock").hidden = false;
    byId("key").focus();
    throw new Error(byId("key").value ? "That API key is wrong." : "This server needs its API key.");
  }
  if (!response.ok) throw new Error(answer.error.message);
  return answer.data;
}

// Phrases arrive with children before their parent, and the whole text last.
function linked(phrases) {
  const open = [];
  for (const node of phrases) {
    node.children = node.stop - node.start > 1 ? open.splice(-2) : [];
    node.height = Math.max(-1, ...node.children.map((child) => child.height)) + 1;
    for (const child of node.children) child.parent = node;
    open.push(node);
  }
  return open[0];
}

// The nearest phrase to one side: the sibling of this phrase, or of its lowest ancestor that has one there.
function beside(node, side) {
  while (node.parent?.children[side] === node) node = node.parent;
  return node.parent?.children[side];
}

function explain(section, node, labels) {
  section.querySelector(".chosen")?.classList.remove("chosen");
  node.button.classList.add("chosen");
  section.querySelector(".phrase").textContent = node.text;
  const chances = node.probabilities;
  if (!chances) return section.querySelector("ul").replaceChildren(element("li", "", verdict(node)));
  const shown = labels.length > SHOWN_LABELS ? [...labels].sort((a, b) => chances[b] - chances[a]) : labels;
  const rows = shown.slice(0, SHOWN_LABELS).map((label) => {
    const row = element("li", "", "", { colour: colour(label, labels), share: percent(chances[label]) });
    row.append(element("span", "", label), element("span", "bar"), element("span", "", percent(chances[label])));
    return row;
  });
  if (labels.length > SHOWN_LABELS) rows.push(element("li", "", `and ${labels.length - SHOWN_LABELS} more`));
  section.querySelector("ul").replaceChildren(...rows);
}

// What the model knew whole, coloured by the sentiment that it knew.
function knownWhole(known) {
  const list = element("ul", "known");
  list.ariaLabel = "Known whole";
  for (const { text, source, grade } of known) {
    const [label, shade] = Object.entries(SENTIMENT)[grade];
    const item = element("li", "", "", { colour: shade });
    item.append(element("bdi", "", text), element("small", "", ` ${label}, ${source}`));
    list.append(item);
  }
  return [element("p", "hint", known.length ? "◆ Known whole:" : "No phrase here is known whole."), list];
}

function draw(model, prediction) {
  const section = byId("result").content.firstElementChild.cloneNode(true);
  const tree = section.querySelector(".tree");
  const categories = () => [...new Set(prediction.phrases?.map((node) => node.label))];
  const labels = prediction.probabilities ? Object.keys(prediction.probabilities) : categories();
  const phrases = prediction.phrases ?? [{ ...prediction, text: prediction.tokens.join(" "), start: 0, stop: 1 }];
  const root = linked(phrases);
  section.querySelector("h2").textContent = `${model}: ${verdict(prediction.label === null ? prediction : root)}`;
  if (!prediction.phrases) section.querySelector(".hint").textContent = "This model builds no tree.";
  if (prediction.entities) {
    section.querySelector(".hint").textContent = prediction.entities.map((one, i) => `e${i + 1}: ${one.text}`).join("; ");
  }
  tree.classList.toggle("deep", root.height > 0);
  tree.style.setProperty("--height", root.height);

  for (const node of phrases) {
    const place = {
      words: `${node.start + 1} / ${node.stop + 1}`,
      levels: `${node.parent ? root.height - node.parent.height + 2 : 1} / ${root.height - node.height + 2}`,
      colour: colour(node.label, labels),
    };
    const button = element("button", node.height ? "branch" : "word", node.height ? node.label : node.text, place);
    node.button = Object.assign(button, { tabIndex: node === root ? 0 : -1 });
    const whole = prediction.phrases && prediction.known?.some((one) => one.start === node.start && one.stop === node.stop);
    button.classList.toggle("whole", Boolean(whole));
    button.setAttribute("aria-label", `${node.text}: ${verdict(node)}${whole ? ", known whole" : ""}`);
    for (const event of ["pointerenter", "focus", "click"]) {
      button.addEventListener(event, () => explain(section, node, labels));
    }
    button.addEventListener("focus", () => phrases.forEach((one) => (one.button.tabIndex = one === node ? 0 : -1)));
    button.addEventListener("keydown", (event) => {
      const turned = matchMedia("(max-width: 44rem)").matches;
      const keys = turned ? ["Left", "Right", "Up", "Down"] : ["Up", "Down", "Left", "Right"];
      const move = keys.indexOf(event.key.replace("Arrow", ""));
      if (move < 0) return;
      event.preventDefault();
      [node.parent, node.children[0], beside(node, 0), beside(node, 1)][move]?.button.focus();
    });
  }
  tree.append(...phrases.map((node) => node.button).reverse());
  explain(section, root, labels);
  if (prediction.known) section.append(...knownWhole(prediction.known));
  return section;
}

// A row for each word of the hypothesis, and a column for each of the premise.
function alignment({ tokens, second_tokens: rows, alignment: weights }) {
  if (tokens.length * rows.length > MOST_CELLS) return element("p", "", "This pair is too long to draw its alignment.");
  const table = element("table", "alignment");
  table.createCaption().textContent = "Where each word of the hypothesis looks in the premise, in per cent";
  const heading = (text, scope) => Object.assign(element("th", "", text), { scope });
  table.insertRow().append(element("td", ""), ...tokens.map((token) => heading(token, "col")));
  rows.forEach((token, row) => {
    const cell = (one) => element("td", one < 0.1 ? "faint" : "", Math.round(100 * one), { share: percent(one) });
    table.insertRow().append(heading(token, "row"), ...weights[row].map(cell));
  });
  return table;
}

async function judge([first, second]) {
  const [pair] = await call("v1/predict", { model: first.model, input: [[first.text, second.text]] });
  const section = draw(first.model, { ...pair, tokens: [...pair.tokens, "→", ...pair.second_tokens] });
  section.querySelector(".hint").textContent = pair.score == null ? "" : `Its score is ${pair.score.toFixed(2)}.`;
  section.querySelector(".scroll").replaceChildren(pair.alignment ? alignment(pair) : "This model aligns no words.");
  section.querySelector(".scroll").tabIndex = 0;
  return section;
}

// A model of pairs takes a premise and a hypothesis, and is compared with no other.
function arrange() {
  const paired = takesPairs(sides[0].model.value);
  byId("second").hidden = !paired && !byId("compare").checked;
  for (const control of [byId("compare"), sides[1].model]) control.parentElement.hidden = paired;
  const names = paired ? ["Premise", "Hypothesis"] : ["Sentence", "Second sentence"];
  sides.forEach(({ text }, index) => (text.previousSibling.textContent = names[index]));
  return paired;
}

async function view({ text, model }) {
  if (takesPairs(model)) return element("p", "", `${model} judges pairs. Choose it as the first model.`);
  if (models.get(model).abilities?.some((one) => ["labels", "parses"].includes(one)) === false) {
    return element("p", "", `${model} gives vectors, and no labels. Compare two sentences to see their cosine.`);
  }
  return draw(model, (await call("v1/predict", { model, input: text }))[0]);
}

async function cosine([first, second]) {
  if (first.model !== second?.model || !models.get(first.model).abilities?.includes("vectors")) return "";
  const [{ similarity }] = await call("v1/similarity", { model: first.model, source: first.text, input: second.text });
  return `The cosine of the two sentences' vectors is ${similarity.toFixed(3)}.`;
}

async function show(event) {
  event?.preventDefault();
  const turn = ++latest;
  let [status, views] = ["", []];
  byId("results").ariaBusy = "true";
  try {
    if (!models.size) {
      models = new Map((await call("v1/models")).map((model) => [model.id, model]));
      for (const { model } of sides) model.replaceChildren(...[...models.keys()].map((id) => new Option(id, id)));
    }
    const paired = arrange();
    const asked = sides
      .slice(0, byId("second").hidden ? 1 : 2)
      .map((side) => ({ text: side.text.value || sides[0].text.value, model: side.model.value }));
    [status, ...views] = await Promise.all(paired ? ["", judge(asked)] : [cosine(asked), ...asked.map(view)]);
    byId("unlock").hidden = true;
  } catch (error) {
    status = error.message;
  }
  if (turn !== latest) return;
  byId("status").textContent = status;
  byId("results").replaceChildren(...views);
  byId("results").ariaBusy = "false";
}

function compare() {
  arrange();
  show();
}

for (const form of ["ask", "unlock"]) byId(form).addEventListener("submit", show);
for (const { model } of sides) model.addEventListener("change", show);
byId("compare").addEventListener("change", compare);
compare();
