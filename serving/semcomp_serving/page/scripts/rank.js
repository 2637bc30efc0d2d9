// Texts in order of their cosine with a query, by every served model that has vectors. The chosen one comes first.

import { Failure, call } from "./api.js";
import { element, hint } from "./dom.js";
import { can, named } from "./form.js";
import { pane } from "./pane.js";
import { percent } from "./verdicts.js";

function ranking(model, lines, cosines) {
  const rows = cosines
    .sort((a, b) => b.similarity - a.similarity)
    .map(({ index, similarity }) =>
      element(
        "li",
        { variables: { share: percent(Math.max(similarity, 0)) } },
        element("bdi", {}, lines[index].text),
        element("span", {}, similarity.toFixed(3)),
      ),
    );
  const list = element("ol", { className: "ranking" }, ...rows);
  return [element("h2", {}, model.id), hint("By cosine with the query"), list];
}

export function rankPanes({ model: id, query, texts }, models) {
  const chosen = named(models, id);
  if (!can(chosen, "rank")) return [hint(`${id} gives neither labels nor vectors. Choose another model.`)];
  const lines = texts.split("\n").flatMap((text, index) => (text.trim() ? [{ text, number: index + 1 }] : []));
  const fields = { source: "Query", input: "Texts" };
  lines.forEach(({ number }, index) => (fields[`input[${index}]`] = `Line ${number} of Texts`));
  const blank = !query.trim() ? "source" : !lines.length && "input";
  const refuse = () => Promise.reject(new Failure("blank_text", { param: blank }));
  if (blank) return [pane({ model: chosen, fields }, refuse)];

  const input = lines.map((line) => line.text);
  const others = models.filter((model) => model !== chosen && can(model, "rank"));
  return [chosen, ...others].map((model) =>
    pane({ model, fields }, async (truncate) => {
      const body = { model: model.id, source: query, input, input_type: "document", truncate };
      const cosines = await call("v1/similarity", body);
      return [...ranking(model, lines, cosines), truncate && hint("Long texts were read by their start alone.")];
    }),
  );
}
