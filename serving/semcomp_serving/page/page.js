// The page's course: learn what is served, fill the form from the address, and show a pane for each question.

import { readAddress, writeAddress } from "./scripts/address.js";
import { call } from "./scripts/api.js";
import { byId } from "./scripts/dom.js";
import { arrange, fill, form, offer, values } from "./scripts/form.js";
import { labelPanes } from "./scripts/label.js";
import { pairPanes } from "./scripts/pair.js";
import { pane } from "./scripts/pane.js";
import { rankPanes } from "./scripts/rank.js";

const PANES = { label: labelPanes, pair: pairPanes, rank: rankPanes };
let models = [];

function show() {
  arrange(models, submit);
  const asked = values();
  byId("results").className = asked.mode;
  byId("results").replaceChildren(...PANES[asked.mode](asked, models));
}

function submit(event) {
  event?.preventDefault();
  show();
  writeAddress(values());
}

function restore() {
  if (!models.length) return;
  fill(readAddress(), models);
  show();
}

async function load() {
  models = await call("v1/models");
  const silent = models.filter((model) => !model.ready);
  models = models.filter((model) => model.ready);
  if (!models.length) throw new Error("No model answers just now.");
  offer(models, silent);
  byId("unlock").hidden = true;
  restore();
  return [];
}

function start(event) {
  event?.preventDefault();
  byId("results").replaceChildren(pane({ name: "the server" }, load));
}

form.addEventListener("submit", submit);
form.addEventListener("change", ({ target }) => target.matches("select, [type=radio], [type=checkbox]") && submit());
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event));
byId("unlock").addEventListener("submit", start);
addEventListener("popstate", restore);
start();
