// A search's filters. Each is [column, operator, value], and the address has them in JSON.

import { Failure } from "../api.js";
import { button, byId, element } from "../dom.js";

const OPERATORS = { in: "is", nin: "is not", prefix: "starts with", gte: "is at least", lte: "is at most" };
const SEVERAL = ["in", "nin"];

// By the column's Arrow type. A CSV's numbers are strings, which the index compares as numbers.
function operatorsFor(type = "string") {
  if (type.startsWith("list")) return { in: "has", nin: "lacks" };
  const has = (name) => SEVERAL.includes(name) || type === "string" || (name !== "prefix" && type !== "bool");
  return Object.fromEntries(Object.entries(OPERATORS).filter(([name]) => has(name)));
}

function parsed(written) {
  try {
    const filters = JSON.parse(written);
    return filters.map(([column, operator, value]) => [column, operator, value].map(String));
  } catch {
    return [];
  }
}

// A column or an operator that this index lacks stays on offer, so that the server refuses it and none is dropped.
function filterRow(model, [name, chosen, value]) {
  const types = new Map(Object.entries(model?.index?.columns ?? {}));
  const names = new Set(name === undefined ? types.keys() : [...types.keys(), name]);
  const column = element(
    "select",
    { ariaLabel: "Column" },
    ...Array.from(names, (one) => new Option(one, one, false, one === name)),
  );
  const operator = element("select", { ariaLabel: "Test" });
  function offer(kept) {
    const offered = { ...(kept && { [kept]: OPERATORS[kept] ?? kept }), ...operatorsFor(types.get(column.value)) };
    operator.replaceChildren(
      ...Object.entries(offered).map(([one, words]) => new Option(words, one, false, one === kept)),
    );
  }
  offer(chosen);
  column.addEventListener("change", () => offer());

  const input = element("input", { ariaLabel: "Value", dir: "auto", autocomplete: "off", value: value ?? "" });
  const remove = button("Remove", () => {
    row.remove();
    byId("filter").focus();
    byId("filters").dispatchEvent(new Event("remove-filter", { bubbles: true }));
  });
  const row = element(
    "div",
    { className: "row filter", role: "group", ariaLabel: "Filter" },
    column,
    operator,
    input,
    remove,
  );
  return row;
}

export function addFilter(model) {
  byId("filters").appendChild(filterRow(model, [])).firstChild.focus();
}

export function readFilters() {
  const filters = Array.from(byId("filters").children, (row) => [...row.children].slice(0, 3).map((one) => one.value));
  return filters.length ? JSON.stringify(filters) : "";
}

// Rows that already say this are left, with the focus that one may have.
export function writeFilters(model, written = "") {
  if (written === readFilters() && byId("filters").model === model) return;
  Object.assign(byId("filters"), { model }).replaceChildren(...parsed(written).map((one) => filterRow(model, one)));
}

// As the server takes them. One with no value yet is no filter, and several of "is" on a column mean any of those.
export function whereOf(written) {
  const where = Object.create(null);
  for (const [column, operator, value] of parsed(written).filter((filter) => filter[2].trim())) {
    const tests = (where[column] ??= Object.create(null));
    if (SEVERAL.includes(operator)) (tests[operator] ??= []).push(value.trim());
    else if (operator in tests) {
      const message = `Two filters say that ${column} ${OPERATORS[operator]} something. Remove one.`;
      throw new Failure("invalid_filter", { message, status: 400 });
    } else tests[operator] = value.trim();
  }
  return Object.keys(where).length ? where : null;
}
