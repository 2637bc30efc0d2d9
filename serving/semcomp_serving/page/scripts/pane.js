// One question's place on the page. It waits, and then holds the answer or what went wrong, whatever other panes do.

import { button, byId, element } from "./dom.js";
import { served } from "./models.js";
import { problem } from "./problems.js";

const alertOf = (message) => element("p", { className: "problem", role: "alert" }, message);

// `answer(truncate)` gives the pane's contents, and `answered` is the promise of its first.
// A pane that has been replaced may fill itself, unseen.
export function pane(about, answer) {
  const section = element("section");
  const name = about.name ?? about.model.id;

  async function ask(truncate) {
    section.ariaBusy = "true";
    section.replaceChildren(element("p", { className: "waiting", role: "status" }, `Waiting for ${name}…`));
    try {
      section.replaceChildren(...(await answer(truncate)).filter(Boolean));
    } catch (failure) {
      const { message, remedy } = problem(failure, about);
      section.replaceChildren(...(about.model ? [element("h2", {}, name)] : []), alertOf(message));
      if (remedy === "retry") section.append(button("Try again", () => ask(truncate)));
      if (remedy === "truncate") section.append(button("Read its start", () => ask(true)));
      if (failure.code === "invalid_api_key") {
        byId("unlock").hidden = false;
        byId("key").focus();
      }
    }
    section.ariaBusy = "false";
  }

  return Object.assign(section, { answered: ask(null) });
}

// For a model that the address names. No other answers in its place.
export function absentPane(id) {
  const state = served.some((model) => model.id === id) ? "does not answer just now" : "is not served here";
  return element("section", {}, alertOf(`The model “${id}” ${state}. Choose another; your text is kept.`));
}

// Scrolls no further than is needed for the first lines of the answer to be seen.
export async function reveal(first) {
  await first.answered;
  const { top, height } = first.getBoundingClientRect();
  const hidden = top + Math.min(height, 0.4 * innerHeight) + 8 - innerHeight;
  if (first.isConnected && hidden > 0) scrollBy(0, hidden);
}
