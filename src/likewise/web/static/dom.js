// Building elements, wording figures, and the two places that every view writes to.

// Strings among the children become text nodes, so a user's text is never read as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const aside = (...children) => html("p", { class: "aside" }, children);

// The second click of a double click would land on whatever has taken the button's place.
export const button = (action, attributes, ...children) =>
  html("button", { type: "button", ...attributes, click: (event) => event.detail < 2 && action() }, children);

export function form(action, attributes, ...children) {
  const submit = (event) => {
    event.preventDefault();
    action();
  };
  return html("form", { ...attributes, submit }, children);
}

export function select(label, options, chosen, change) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("select", { "aria-label": label, change: (event) => change(event.target.value) }, items);
}

export const grid = (header, rows) =>
  html("table", {}, html("thead", {}, html("tr", {}, header.map((name) => html("th", {}, name)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))));

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

export const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;

// A sentence of a summary, in which commands stand between backticks.
export const sentence = (text) => html("p", {}, text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part)));

export const main = document.querySelector("main");

export function say(text, problem = false) {
  const line = document.getElementById("message");
  line.textContent = text;
  line.className = problem ? "problem" : "";
}

export function show(...parts) {
  const hadFocus = main.contains(document.activeElement);
  fill(main, parts);
  if (hadFocus) main.focus({ preventScroll: true });
}
