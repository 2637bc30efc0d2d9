// The form shows the fields of one mode, and offers only what the chosen model can do.
// `fill` makes it say what an address says, and `values` gives that back.

import { breakable, button, byId, counted, element, small } from "../dom.js";
import { columnFields, labelsTexts, mainMode, modesOf, named, pairNames, ready, served } from "../models.js";
import { examplesFor } from "./examples.js";
import { readFilters, writeFilters } from "./filters.js";

const FIELDS = { search: ["search"], label: ["text"], rank: ["query", "texts"], pair: ["premise", "hypothesis"] };

export const form = byId("ask");
const fields = form.elements;
// What the form was last filled for. The model is undefined if it is not served.
let [model, mode] = [undefined, "label"];
// By field, what the user last typed there or beside it. No example, and no step in the history, replaces this.
const drafts = new Map();

const isRow = () => mode === "label" && Boolean(model?.columns);
const textFields = () => (isRow() ? columnFields(model).map(([field]) => field) : FIELDS[mode]);
const entries = (names) => Object.fromEntries(names.map((name) => [name, fields[name].value]));
const holds = (texts) => Object.entries(texts).every(([name, value]) => fields[name]?.value === value);
const holdsExampleOf = (one) => examplesFor(mode, one).some(([, texts]) => holds(texts));

export const isBlank = () => textFields().every((name) => !fields[name].value);

export function values() {
  const names = textFields().slice();
  if (mode === "label" && !isRow() && fields.compare.checked) names.push("compare", "second", "rival");
  if (mode === "rank") names.push(...Array.from(form.querySelectorAll("#also :checked"), (box) => box.name));
  const filters = mode === "search" && readFilters();
  return { model: fields.model.value, mode, ...entries(names), ...(filters && { filters }) };
}

function keepDraft() {
  for (const name of textFields()) drafts.set(name, fields[name].value);
}

form.addEventListener("input", ({ target }) => textFields().includes(target.name) && keepDraft());

// The values for the model that was just chosen. It opens on what it is for, unless the user had asked for
// another mode; and its own example replaces that of the model before, though never the user's text.
export function changeModel() {
  const [given, next] = [values(), named(fields.model.value)];
  if (!modesOf(next).has(mode) || (model && mode === mainMode(model) && mode !== mainMode(next)))
    return { model: next.id };
  if (isBlank() || (holdsExampleOf(model) && !holdsExampleOf(next))) {
    for (const name of textFields()) delete given[name];
  }
  if (given.rival === model?.id) delete given.rival;
  return given;
}

// `chosen` is on offer even if it is not served, so that the form says what the address does.
function offerModels(select, models, chosen) {
  const option = (id, state) => Object.assign(new Option(state ? `${id} (${state})` : id, id), { disabled: !!state });
  const options = models.map(({ id, ready }) => option(id, !ready && "not answering"));
  if (!models.some(({ id }) => id === chosen)) options.push(option(chosen, "not served"));
  select.replaceChildren(...options);
  select.value = chosen;
}

function offerModes() {
  const modes = model ? modesOf(model) : new Map();
  byId("modes").hidden = modes.size < 2;
  for (const radio of fields.mode) {
    radio.checked = radio.value === mode;
    radio.parentElement.hidden = !modes.has(radio.value);
    radio.nextElementSibling.textContent = modes.get(radio.value) ?? "";
  }
  for (const part of form.querySelectorAll("[data-mode]")) part.hidden = part.dataset.mode !== mode;
  const names = pairNames(model ?? { labels: [] });
  FIELDS.pair.forEach((field, side) => (fields[field].previousElementSibling.textContent = names[side]));
}

function offerColumns() {
  const field = ([name, column]) => {
    const isText = model.columns.texts.includes(column);
    const input = isText ? element("textarea", { rows: 2 }) : element("input", { autocomplete: "off" });
    return element(
      "label",
      { className: isText ? "wide" : "" },
      breakable(column),
      Object.assign(input, { name, dir: "auto" }),
    );
  };
  byId("columns").replaceChildren(...(model ? columnFields(model) : []).map(field));
  byId("text").hidden = Boolean(model?.columns);
}

function offerRankers(given) {
  const others = ready().filter((one) => one !== model && modesOf(one).has("rank"));
  const linked = Object.keys(given).flatMap((name) => name.match(/^also\.(.+)/s)?.[1] ?? []);
  const absent = linked.filter((id) => !named(id)).map((id) => ({ id, purpose: "Not served." }));
  const box = ({ id, purpose }) => {
    const input = element("input", { type: "checkbox", name: `also.${id}`, checked: linked.includes(id) });
    return element("label", { className: "tick" }, input, element("span", {}, id, " ", small(breakable(purpose))));
  };
  const focused = document.activeElement.name;
  byId("also").lastChild.replaceChildren(...[...others, ...absent].map(box));
  if (focused?.startsWith("also.")) fields[focused]?.focus();
  byId("also").hidden = !others.length && !absent.length;
  byId("also").open ||= linked.length > 0;
}

function offerComparison(given) {
  const rivals = ready().filter((one) => labelsTexts(one) && !one.columns);
  const isOther = "rival" in given && (!named(given.rival) || rivals.includes(named(given.rival)));
  offerModels(fields.rival, rivals, isOther ? given.rival : fields.model.value);
  fields.compare.checked = "compare" in given;
  fields.second.value = given.second ?? fields.second.value;
  byId("compare").hidden = mode !== "label" || isRow();
  byId("second").hidden = !fields.compare.checked || isRow();
}

// What is not given is what the user typed before, or else the first example.
function writeTexts(given) {
  const names = textFields();
  const [example = {}] = examplesFor(mode, model).map(([, texts]) => texts);
  const draft = names.some((name) => drafts.get(name)) && Object.fromEntries(drafts);
  const texts = names.some((name) => name in given) ? given : draft || example;
  for (const name of names) if (fields[name].value !== (texts[name] ?? "")) fields[name].value = texts[name] ?? "";
  // The text of a link is as good as typed.
  if (!draft && !holdsExampleOf(model)) keepDraft();
}

// `given` may come from an address, so it may lack anything, or name a model that is no longer served.
export function fill(given) {
  const [id, before] = [given.model ?? ready()[0].id, model];
  model = named(id);
  const isOffered = model ? modesOf(model).has(given.mode) : Object.hasOwn(FIELDS, given.mode);
  mode = isOffered ? given.mode : model ? mainMode(model) : "label";

  offerModels(fields.model, served, id);
  const size = model?.index ? ` It has ${counted(model.index.documents, "document")}.` : "";
  byId("purpose").replaceChildren(breakable(model ? model.purpose + size : ""));
  offerModes();
  if (model !== before) offerColumns();
  offerRankers(given);
  offerComparison(given);
  writeFilters(model, given.filters);
  writeTexts(given);
  form.hidden = false;
}

// `choose(texts)` asks about those. The user's own text is on offer too, while the fields hold another.
export function offerExamples(choose) {
  const example = ([name, texts]) =>
    Object.assign(
      button(name, () => choose(texts)),
      { className: "example" },
    );
  const draft = Object.fromEntries(textFields().map((name) => [name, drafts.get(name) ?? ""]));
  const buttons = examplesFor(mode, model).map(example);
  if (Object.values(draft).some(Boolean) && !holds(draft)) buttons.push(button("Your text", () => choose(draft)));
  const focused = [...byId("examples").children].indexOf(document.activeElement);
  byId("examples").replaceChildren(...(buttons.length ? ["Try", ...buttons] : []));
  if (focused >= 0) (buttons[focused] ?? fields[textFields()[0]]).focus({ preventScroll: true });
}
