// An index's best passages for a query, with the matching words marked.

import { call } from "../api.js";
import { breakable, button, counted, element, hint, marked, shortened, small } from "../dom.js";
import { percent } from "../drawing/verdicts.js";
import { whereOf } from "../form/filters.js";
import { named } from "../models.js";
import { pane } from "../pane.js";

// In characters: the most of a passage that is shown unasked, and how much of that comes before its first match.
const [EXCERPT, LEAD] = [320, 60];
const TITLES = ["title", "path", "id"];

function passage({ passage: text, highlights }) {
  const [characters, paragraph] = [Array.from(text), element("p", { className: "passage", dir: "auto" })];
  const whole = () => paragraph.replaceChildren(...marked(text, highlights));
  if (characters.length <= 1.25 * EXCERPT) {
    whole();
    return paragraph;
  }

  // The stretch that has the most matches, from a space to a space.
  const within = ({ start }) =>
    highlights.filter((one) => start <= one.start && one.stop <= start + EXCERPT - LEAD).length;
  const best =
    highlights.reduce((one, other) => (within(other) > within(one) ? other : one), highlights[0])?.start ?? 0;
  const atSpace = (place) =>
    place +
    Math.max(
      0,
      characters.slice(place, place + 20).findIndex((one) => /\s/.test(one)),
    );
  const first = best > LEAD ? atSpace(best - LEAD) : 0;
  const last = atSpace(first + EXCERPT);
  const rest = last < characters.length ? "… " : " ";
  paragraph.append(first ? "…" : "", ...marked(text, highlights, first, last), rest, button("Whole passage", whole));
  return paragraph;
}

function found(hit) {
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const cells = Object.entries(hit.columns).filter(
    ([, value]) => value !== null && value !== "" && value !== hit.passage,
  );
  const title = TITLES.map((name) => cells.find(([column]) => column === name)).find(Boolean);
  const place = [title ? written(title[1]) : `Row ${hit.row}`, hit.heading, hit.page && `page ${hit.page}`];
  const others = cells.filter((cell) => cell !== title && cell[1] !== hit.heading && !(hit.page && cell[0] === "page"));
  return element(
    "li",
    {},
    element(
      "h3",
      {},
      breakable(shortened([...new Set(place)].filter(Boolean).join(" › "), 200)),
      small(` relevance ${percent(hit.relevance)}`),
    ),
    passage(hit),
    others.length > 0 && hint(others.map(([name, value]) => `${name}: ${shortened(written(value), 80)}`).join(" · ")),
  );
}

export function searchPanes({ model: id, search: query, filters }) {
  const model = named(id);
  const answer = async (truncate) => {
    const where = whereOf(filters);
    const hits = await call("v1/search", { index: id, query, where, highlight: true, truncate });
    const typos = Object.entries(Object.assign({}, ...hits.map((hit) => hit.corrected)));
    return [
      element("h2", {}, `${id}: ${hits.length ? `the best ${counted(hits.length, "passage")}` : "no passage"}`),
      !hits.length && where && hint("None passes these filters. Change or remove one."),
      typos.length > 0 && hint(`It read ${typos.map(([typo, word]) => `“${typo}” as “${word}”`).join(", and ")}.`),
      truncate && hint("The query was read by its start alone."),
      element("ol", { className: "hits" }, ...hits.map(found)),
    ];
  };
  return [pane({ model, fields: { query: "The query", where: "A filter" } }, answer)];
}
