// The form shows the fields of one mode, and offers only what the chosen model can do.

import { button, byId } from "./dom.js";
import { EXAMPLES, examplesFor } from "./examples.js";

const ABILITIES = { label: ["labels", "parses"], pair: ["pairs"], rank: ["vectors"] };
const FIELDS = { label: ["text"], pair: ["premise", "hypothesis"], rank: ["query", "texts"] };

export const form = byId("ask");
const fields = form.elements;

export const can = (model, mode) => ABILITIES[mode].some((ability) => model.abilities.includes(ability));
export const named = (models, id) => models.find((model) => model.id === id);

export function offer(models, silent) {
  const option = ({ id }) => new Option(id, id);
  const absent = ({ id }) => Object.assign(new Option(`${id} (not answering)`), { disabled: true });
  fields.model.replaceChildren(...models.map(option), ...silent.map(absent));
  fields.rival.replaceChildren(...models.filter((model) => can(model, "label")).map(option));
  form.hidden = false;
}

export function values() {
  const names = ["model", "mode", ...FIELDS[fields.mode.value]];
  if (fields.mode.value === "label" && fields.compare.checked) names.push("compare", "second", "rival");
  return Object.fromEntries(names.map((name) => [name, fields[name].value]));
}

function write(given) {
  for (const name of ["second", ...Object.values(FIELDS).flat()]) if (name in given) fields[name].value = given[name];
}

// `given` comes from the address, so it may lack anything, or name a model that is no longer served.
export function fill(given, models) {
  const model = named(models, given.model) ?? models[0];
  for (const mode of Object.keys(FIELDS)) write(Object.values(examplesFor(mode, model))[0]);
  write({ second: "", ...given });
  fields.model.value = model.id;
  fields.rival.value = named(models, given.rival)?.id ?? model.id;
  fields.compare.checked = "compare" in given;
  for (const radio of fields.mode) radio.checked = radio.value === given.mode;
}

// An example that suits only another kind of model gives way to one of this model's.
function suitExample(model) {
  const unsuited = Object.values(EXAMPLES[model.needs_marks ? "label" : "marked"]);
  if (unsuited.some(({ text }) => text === fields.text.value)) write(Object.values(examplesFor("label", model))[0]);
}

export function arrange(models, submit) {
  const model = named(models, fields.model.value);
  const modes = Object.keys(ABILITIES).filter((mode) => can(model, mode));
  // A model that was chosen for its labels shows them, even if the one before had vectors alone.
  const kept = modes.includes(fields.mode.value) && !(form.dataset.forced && form.dataset.forced !== model.id);
  const mode = (fields.mode.value = kept ? fields.mode.value : (modes[0] ?? "rank"));
  form.dataset.forced = modes.length < 2 ? model.id : "";

  byId("modes").hidden = modes.length < 2;
  for (const radio of fields.mode) radio.parentElement.hidden = !modes.includes(radio.value);
  for (const part of form.querySelectorAll("[data-mode]")) part.hidden = part.dataset.mode !== mode;
  byId("second").hidden = !fields.compare.checked;
  if (!fields.compare.checked || !fields.rival.value) fields.rival.value = model.id;
  suitExample(model);

  const examples = examplesFor(mode, model);
  if (byId("examples").shown === examples) return;
  const choose = ([name, given]) => button(name, () => submit(write(given)));
  Object.assign(byId("examples"), { shown: examples }).replaceChildren("Try", ...Object.entries(examples).map(choose));
}
