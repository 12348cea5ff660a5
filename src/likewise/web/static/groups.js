// The Groups view: like rows with one suggested class, confirmed together once the odd ones are unticked.

import { save } from "./changes.js";
import { badge } from "./content.js";
import { aside, button, counted, fill, html, show } from "./dom.js";
import { picker } from "./picker.js";
import { frame, load, withOptions } from "./server.js";
import { tickBoxes, tickedList } from "./ticks.js";
import { address, go, later, reopen, rewrite, view } from "./view.js";

// A group cannot have been read in fewer milliseconds.
const READING = 700;
const STORED = `unticked ${location.pathname}`;
const unticked = new Set(JSON.parse(sessionStorage.getItem(STORED) ?? "[]"));

export const groupsView = (options) => load(withOptions("groups", options), (screen) => {
  const { label, rows } = screen;
  const drawn = performance.now();
  view.undone = (change) => go(address("groups", { label: change.label }));
  if (label === null) return noGroup(screen);
  rewrite(address("groups", { label }));
  const ticked = new Map(rows.filter((row) => !unticked.has(row.row)).map((row) => [row.row, row.version]));
  const next = () => go(address("groups"));
  const pass = () => load("pass", next, { rows: rows.map((row) => row.row) });
  const send = (name, isNew) => ticked.size > 0 && save("answers",
    { versions: Object.fromEntries(ticked), label: name, new: isNew, passed: rows.map((row) => row.row).filter((row) => !ticked.has(row)) },
    { what: `${counted(ticked.size, "row is", "rows are")} ${name}`, then: next });
  const confirm = button(() => send(label, false), { class: "primary", id: "confirm" });
  const ticks = tickBoxes(rows, ticked, () => {
    for (const { row } of rows) unticked[ticked.has(row) ? "delete" : "add"](row);
    sessionStorage.setItem(STORED, JSON.stringify([...unticked]));
    fill(confirm, html("kbd", {}, "Enter"), `${counted(ticked.size, "row is", "rows are")} `, badge(label)).disabled = ticked.size === 0;
  });
  const others = screen.offered.filter((name) => name !== label).map((name) => html("a", { href: address("groups", { label: name }) }, badge(name)));
  show(html("section", { id: "group" },
    html("div", { class: "heading" }, html("label", {}, ticks.all, html("h2", {}, "Are these all ", badge(label), "?"))),
    aside("Untick the odd ones, and confirm the rest."), tickedList(rows, ticks)),
  others.length > 0 && html("section", {}, html("h3", {}, "Other groups"),
    html("div", { class: "buttons offered" }, others, screen.more > 0 && html("span", { class: "aside" }, `and ${screen.more} more`))),
  html("div", { id: "selection" }, confirm, picker(send, { folded: true, placeholder: "Or type another class" }).takeKeys(),
    button(pass, {}, html("kbd", {}, "→"), "Not now")));
  Object.assign(view.keys, { Enter: () => performance.now() - drawn > READING && send(label, false), s: pass, ArrowRight: pass });
  ticks.update();
  scrollTo(0, 0);
});

function noGroup({ has_model: hasModel }) {
  const text = frame.refitting ? "The model is catching up…"
    : hasModel ? "No group is left. The rows that you left out are under Rows, and Label asks about them."
    : "Groups begin once there are suggestions.";
  show(html("section", { id: "group" }, html("h2", {}, "Groups of like rows"), html("p", {}, text)));
  if (frame.refitting) later(reopen, 500);
}
