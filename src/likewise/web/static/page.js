// What every view shares: building elements, calling the server, and the message line.

// Strings among the children become text nodes, so a user's text is never read as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(2).filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// `go` opens a view, `turn` counts the views opened so that a late reply can be dropped, and `keys` are the view's.
export const page = { classes: [], precision: null, go: null, turn: 0, keys: {} };

const COLOURS = 9;

export function colourOf(label) {
  const at = page.classes.indexOf(label);
  return at >= 0 && at < COLOURS ? `colour${at}` : "colour-rest";
}

export const badge = (label) => html("span", { class: `badge ${colourOf(label)}` }, label);

export const rowLink = (row) => html("button", { class: "link", click: () => page.go("label", row.row) }, row.name);

export const grid = (header, rows) =>
  html("table", {}, html("tr", {}, header.map((name) => html("th", {}, name))),
    rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))));

export function say(text, problem = false) {
  const line = document.getElementById("message");
  line.textContent = text;
  line.className = problem ? "problem" : "";
}

export function show(...parts) {
  const main = document.querySelector("main");
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(...parts.filter(Boolean));
  if (hadFocus) main.focus({ preventScroll: true });
}

export async function request(address, body) {
  const options = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${address}`, options).catch(() => {
    throw new Error("The server does not answer. Start likewise serve again and open its new address; confirmed answers are kept.");
  });
  if (reply.ok) return reply;
  const { message } = await reply.json().catch(() => ({}));
  const fallback = reply.status === 403 ? "This address is out of date. Open the one that likewise serve printed last."
    : "Something went wrong. The terminal has the details; confirmed answers are kept.";
  throw Object.assign(new Error(message ?? fallback), { stale: reply.status === 409 });
}

export async function call(address, body) {
  const screen = await (await request(address, body)).json();
  if (screen.target !== undefined) {
    page.classes = screen.classes;
    page.precision = screen.precision;
    document.getElementById("subject").textContent = `${screen.table} · ${screen.target}`;
    document.getElementById("count").textContent = screen.answers || "";
  }
  return screen;
}

// Calls the server, and draws the reply unless the user has gone elsewhere meanwhile.
export async function load(address, draw) {
  const turn = page.turn;
  try {
    const screen = await call(address);
    if (turn === page.turn) draw(screen);
  } catch (error) {
    if (turn === page.turn) say(error.message, true);
  }
}

export function later(action, milliseconds) {
  const turn = page.turn;
  setTimeout(() => turn === page.turn && action(), milliseconds);
}
