// Whatever comes from a user or a model reaches the page through here, as text and never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { variables = {}, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(variables)) made.style.setProperty(`--${name}`, value);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

export const hint = (...children) => element("p", { className: "hint" }, ...children);
export const small = (...children) => element("small", {}, ...children);
export const button = (name, onclick) => element("button", { type: "button", onclick }, name);
export const quoted = (text) => element("q", {}, element("bdi", {}, text));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most).join("")}…` : text);

// A name such as lost_or_stolen_card, which may go on to the next line between its words.
export function breakable(text) {
  const pieces = text.split(/(?<=[_/])|(?<=\p{Ll}\.?)(?=\p{Lu})/u);
  return element("bdi", {}, ...pieces.flatMap((piece, index) => (index ? [element("wbr"), piece] : [piece])));
}

// The server counts code points, and JavaScript's strings count halves of them.
export function slicer(text) {
  const characters = Array.from(text);
  return (start, stop) => characters.slice(start, stop).join("");
}

// The text from `first` to `last`, with a <mark> on each span. The spans are in order.
export function marked(text, spans, first = 0, last = Infinity) {
  const [slice, parts] = [slicer(text), []];
  let done = first;
  for (const { start, stop } of spans.filter((span) => first <= span.start && span.start < last)) {
    parts.push(slice(done, start), element("mark", {}, slice(start, stop)));
    done = stop;
  }
  return [...parts, slice(done, Math.max(done, last))];
}
