// Texts in order of their nearness to a query, by the chosen model and by any others that the user has ticked.

import { Failure, call } from "../api.js";
import { element, hint } from "../dom.js";
import { percent } from "../drawing/verdicts.js";
import { modesOf, named, reranks } from "../models.js";
import { absentPane, pane } from "../pane.js";
import { caveat } from "./similarity.js";

async function scores(model, query, texts, truncate) {
  if (reranks(model)) {
    const results = await call("v1/rerank", { model: model.id, query, documents: texts, truncate });
    return results.map(({ index, relevance_score: score }) => ({ index, score }));
  }
  const body = { model: model.id, source: query, input: texts, input_type: "document", truncate };
  const cosines = await call("v1/similarity", body);
  return cosines.map(({ index, similarity: score }) => ({ index, score })).sort((a, b) => b.score - a.score);
}

function ranking(model, texts, ranked) {
  const row = ({ index, score }) =>
    element(
      "li",
      { variables: { share: percent(Math.max(score, 0)) } },
      element("bdi", {}, texts[index]),
      element("span", {}, score.toFixed(3)),
    );
  return [
    element("h2", {}, model.id),
    hint(reranks(model) ? "By how well each answers the query, from 0 to 1" : "By cosine with the query"),
    element("ol", { className: "ranking" }, ...ranked.map(row)),
    !reranks(model) && caveat(model),
  ];
}

export function rankPanes(asked) {
  const { model: chosen, query } = asked;
  const lines = asked.texts.split("\n").flatMap((text, index) => (text.trim() ? [{ text, number: index + 1 }] : []));
  const fields = { source: "Query", query: "Query", input: "Texts", documents: "Texts" };
  lines.forEach(({ number }, at) => (fields[`input[${at}]`] = fields[`documents[${at}]`] = `Line ${number} of Texts`));
  const blank = !query.trim() ? "source" : !lines.length && "input";
  const refuse = () => Promise.reject(new Failure("blank_text", { param: blank }));
  if (blank) return [pane({ model: named(chosen), fields }, refuse)];

  const texts = lines.map((line) => line.text);
  const others = Object.keys(asked).flatMap((name) => name.match(/^also\.(.+)/s)?.[1] ?? []);
  return [chosen, ...others].map((id) => {
    const model = named(id);
    if (!model) return absentPane(id);
    if (!modesOf(model).has("rank")) return hint(`${id} cannot rank. Choose another model.`);
    return pane({ model, fields }, async (truncate) => [
      ...ranking(model, texts, await scores(model, query, texts, truncate)),
      truncate && hint("Long texts were read by their start alone."),
    ]);
  });
}
