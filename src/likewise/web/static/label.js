// The Label view: one row, and the keys that answer it.

import { badge, call, colourOf, counted, html, later, load, page, percent, rowLink, say, show } from "./page.js";

// Every key but those of back, new class, skip and undo.
const CLASS_KEYS = "1234567890acdefghijklmopqrtvwxyz";
let waiting = false;

export const labelView = (row) => load(row === undefined ? "label" : `label?row=${row}`, draw);

// Keys pressed before the server confirms are dropped: they would land on a row that the user has not seen.
async function send(address, body, confirmation, row) {
  if (waiting) return;
  waiting = true;
  const turn = page.turn;
  try {
    const screen = await call(address, body);
    if (turn === page.turn) draw(screen);
    say(confirmation(screen));
  } catch (error) {
    if (error.stale) await labelView(row);
    say(error.message, true);
  } finally {
    waiting = false;
  }
}

function draw(screen) {
  page.turn += 1;
  page.keys = {};
  const { card } = screen;
  const lost = screen.unmatched > 0 &&
    html("p", { class: "problem" }, `${counted(screen.unmatched, "saved answer")} match no row of this table. They are kept, and listed under Answers.`);
  const problem = screen.problem && html("p", { class: "problem" }, screen.problem);
  if (!card) {
    const done = html("p", {}, "Every row has a label or was skipped. Review the labels, or export the file.");
    return show(problem, lost, html("section", {}, html("h2", {}, "Nothing left to ask"), done, moves(screen)));
  }
  const short = card.cells.length <= 10;
  const aside = html("div", {}, suggestion(card), classes(screen), moves(screen), !short && company(card));
  show(problem, lost, html("div", { class: "columns", id: "question", "data-row": card.row }, html("div", {}, cells(card), short && company(card)), aside));
  if (screen.refitting && !card.suggestion && !card.blind && card.label === null) later(() => refresh(card), 400);
}

// A row that has no suggestion yet gets one when the model is ready. One that is shown never changes under the user.
function refresh(card) {
  load(`label?row=${card.row}`, (screen) => {
    const typing = document.activeElement.matches("input, button");
    if (screen.card.version !== card.version || waiting) return;
    if (screen.card.suggestion && !typing) draw(screen);
    else if (screen.refitting) later(() => refresh(card), 400);
  });
}

function keyed(key, action, attributes, ...children) {
  if (key && !attributes.disabled) page.keys[key.toLowerCase()] = action;
  return html("button", { ...attributes, click: action }, key && html("kbd", {}, key), ...children);
}

function answer(card, label) {
  const confirmation = (screen) => label === null ? `Skipped ${card.name}.` : `Saved: ${card.name} is ${screen.last.label}.`;
  return send("answer", { row: card.row, version: card.version, label }, confirmation, card.row);
}

function cells(card) {
  const line = (cell) => html("div", { class: cell.evidence ? null : "unused" },
    html("dt", {}, cell.column),
    html("dd", {}, (cell.pictures ?? []).map((src) => html("img", { src, alt: cell.column })), cell.values.length ? cell.values.map((value) => html("span", {}, value)) : html("i", {}, "empty")));
  const state = card.label !== null ? badge(card.label) : card.skipped && html("span", { class: "aside" }, "skipped");
  return html("section", {},
    html("h2", {}, html("span", { id: "name" }, card.name), " ", state),
    card.why && html("p", { class: "aside" }, `Why this row: ${card.why}.`),
    html("dl", {}, card.cells.map(line)),
    card.cells.some((cell) => !cell.evidence) && html("p", { class: "aside" }, "Grey columns are not used as evidence."));
}

function suggestion(card) {
  if (card.suggestion) {
    const { label, confidence, reason } = card.suggestion;
    return html("section", { id: "suggestion" }, html("h3", {}, "Suggestion"),
      keyed("Enter", () => answer(card, label), { class: "primary" }, badge(label), ` ${percent(confidence)}`),
      html("p", { class: "aside reason" }, reason));
  }
  const [title, text] = card.blind ? ["A check", "This random row has no suggestion, so your answer is a fair test of the accuracy. A skip counts as a miss."]
    : card.label !== null ? ["Already labelled", "Choose a class to change it, or go on."]
    : page.classes.length ? ["No suggestion yet", "Suggestions begin once two classes have a label."]
    : ["Start here", "Read the row, press n, and type its class. From then on, one key gives that class."];
  return html("section", { id: "suggestion" }, html("h3", {}, title), html("p", { class: "aside reason" }, text));
}

function classes({ card, classes: names, target }) {
  const field = html("input", { id: "new-class", list: "known", autocomplete: "off", maxlength: 200, "aria-label": "New class",
    placeholder: names.length ? "New class, or search" : "New class", keydown: (event) => event.key === "Escape" && document.querySelector("main").focus() });
  const submit = (event) => {
    event.preventDefault();
    if (field.value.trim()) answer(card, field.value);
  };
  page.keys.n = () => field.focus();
  return html("section", {}, html("h3", {}, target),
    html("div", { class: "buttons", id: "classes" }, names.slice(0, CLASS_KEYS.length).map((name, at) =>
      keyed(CLASS_KEYS[at], () => answer(card, name), {}, html("span", { class: `badge ${colourOf(name)}` }, name)))),
    html("form", { submit }, html("kbd", {}, "n"), field, html("button", {}, "Save"),
      html("datalist", { id: "known" }, names.map((name) => html("option", { value: name })))));
}

function moves({ card, last, previous }) {
  const open = card && card.label === null && !card.skipped;
  const undone = () => `Took back ${last.label === null ? "the skip of" : `${last.label} for`} ${last.name}.`;
  return html("div", { class: "buttons moves" },
    card && keyed("s", () => (open ? answer(card, null) : page.go("label")), {}, open ? "Skip" : "Go on"),
    keyed("b", () => page.go("label", previous), { disabled: previous === null }, "Back"),
    keyed("u", () => send("undo", { number: last.number }, undone), { disabled: !last }, last ? `Undo ${last.name}` : "Undo"));
}

function company(card) {
  const list = (title, rows) => rows.length > 0 && html("section", {}, html("h3", {}, title),
    html("ul", {}, rows.map((row) => html("li", {}, rowLink(row), row.label === null ? html("i", {}, "no label") : badge(row.label)))));
  return html("div", { class: "company" }, list("Nearest labelled rows", card.nearest), list("Linked rows", card.linked));
}
