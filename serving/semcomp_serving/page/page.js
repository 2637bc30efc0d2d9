// The page's course: learn what is served, fill the form from the address, and show a pane for each question.

import { readAddress, writeAddress } from "./scripts/address.js";
import { call } from "./scripts/api.js";
import { byId, hint } from "./scripts/dom.js";
import { addFilter } from "./scripts/form/filters.js";
import { changeModel, fill, form, isBlank, offerExamples, values } from "./scripts/form/form.js";
import { named, served } from "./scripts/models.js";
import { labelPanes } from "./scripts/modes/label.js";
import { pairPanes } from "./scripts/modes/pair.js";
import { rankPanes } from "./scripts/modes/rank.js";
import { searchPanes } from "./scripts/modes/search.js";
import { absentPane, pane, reveal } from "./scripts/pane.js";

const PANES = { label: labelPanes, pair: pairPanes, rank: rankPanes, search: searchPanes };

// A form that nobody has sent yet is no mistake for being blank.
function panesFor(asked, sent) {
  if (!named(asked.model)) return [absentPane(asked.model)];
  if (isBlank() && !sent) return [hint("Type something above, and press Show.")];
  return PANES[asked.mode](asked);
}

function show(given, sent = false) {
  fill(given);
  offerExamples(tryExample);
  const panes = panesFor(values(), sent);
  byId("results").className = values().mode;
  byId("results").replaceChildren(...panes);
  if (sent) reveal(panes[0]);
}

function go(given, sent) {
  show(given, sent);
  writeAddress(values());
}

function submit(event) {
  event.preventDefault();
  go(values(), true);
}

// What was typed and not yet sent gets a place in the history first.
function tryExample(texts) {
  writeAddress(values());
  go({ ...values(), ...texts }, true);
}

function change({ target }) {
  if (target.name === "model") go(changeModel());
  else if (target.name === "mode") go({ model: values().model, mode: target.value });
  else if (target.matches("[name=rival], [type=checkbox]")) go(values());
}

async function load() {
  const models = await call("v1/models");
  if (!models.some((model) => model.ready)) throw new Error("No model answers just now.");
  served.splice(0, Infinity, ...models);
  byId("unlock").hidden = true;
  show(readAddress());
  return [];
}

function start(event) {
  event?.preventDefault();
  byId("results").replaceChildren(pane({ name: "the server" }, load));
}

form.addEventListener("submit", submit);
form.addEventListener("change", change);
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event));
form.addEventListener("remove-filter", () => go(values()));
byId("filter").addEventListener("click", () => addFilter(named(values().model)));
byId("unlock").addEventListener("submit", start);
addEventListener("popstate", () => served.length && show(readAddress()));
start();
