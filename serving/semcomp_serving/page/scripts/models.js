// What is served, and what each model can be asked.

export const served = [];

export const ready = () => served.filter((model) => model.ready);
export const named = (id) => ready().find((model) => model.id === id);
export const has = (model, ...abilities) => abilities.some((ability) => model.abilities.includes(ability));

export const labelsTexts = (model) => has(model, "labels", "parses");
export const isEmbedder = (model) => has(model, "vectors") && !has(model, "labels", "parses", "pairs");
// A matcher and a cross-encoder read the query with each text.
export const reranks = (model) => has(model, "pairs") && !has(model, "vectors") && !model.labels.length;

// Each mode that the model has, with its name. The first is what the model is for.
export function modesOf(model) {
  const judges = has(model, "pairs") && !has(model, "matching");
  const modes = [
    has(model, "search") && ["search", "Search"],
    labelsTexts(model) && [
      "label",
      has(model, "parses") ? "Parse a text" : `Label a ${model.columns ? "row" : "text"}`,
    ],
    has(model, "pairs") && ["pair", judges ? "Judge a pair" : "Compare two texts"],
    (has(model, "vectors") || reranks(model)) && ["rank", "Rank texts"],
    isEmbedder(model) && ["pair", "Compare two texts"],
  ];
  return new Map(modes.filter(Boolean));
}

export const mainMode = (model) => [...modesOf(model).keys()][0] ?? "rank";
export const infers = (model) => model.labels.some((label) => /^entail/i.test(label));
export const pairNames = (model) => (infers(model) ? ["Premise", "Hypothesis"] : ["First text", "Second text"]);

// A row's field for each column, as [the field's name, the column's].
export const columnFields = ({ columns }) =>
  columns ? [...columns.texts, ...columns.features].map((name) => [`column.${name}`, name]) : [];
