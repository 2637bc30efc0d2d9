// One question's place on the page. It waits, and then holds the answer or what went wrong, whatever other panes do.

import { button, byId, element } from "./dom.js";
import { problem } from "./problems.js";

// `answer(truncate)` gives the pane's contents. A pane that has been replaced may fill itself, unseen.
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
      const alert = element("p", { className: "problem", role: "alert" }, message);
      section.replaceChildren(...(about.model ? [element("h2", {}, name)] : []), alert);
      if (remedy === "retry") section.append(button("Try again", () => ask(truncate)));
      if (remedy === "truncate") section.append(button("Read its start", () => ask(true)));
      if (failure.code === "invalid_api_key") {
        byId("unlock").hidden = false;
        byId("key").focus();
      }
    }
    section.ariaBusy = "false";
  }

  ask(null);
  return section;
}
