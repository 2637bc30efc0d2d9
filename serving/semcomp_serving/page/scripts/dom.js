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
export const button = (name, onclick) => element("button", { type: "button", onclick }, name);
export const quoted = (text) => element("q", {}, element("bdi", {}, text));

// The server counts code points, and JavaScript's strings count halves of them.
export function slicer(text) {
  const characters = Array.from(text);
  return (start, stop) => characters.slice(start, stop).join("");
}
