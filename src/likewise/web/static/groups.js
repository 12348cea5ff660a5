// The Groups view: like rows with one suggested class, confirmed together once the odd ones are unticked.

import { save } from "./changes.js";
import { badge } from "./content.js";
import { aside, button, counted, fill, html, say, show } from "./dom.js";
import { picker } from "./picker.js";
import { call, frame, load, withOptions } from "./server.js";
import { tickBoxes, tickedList } from "./ticks.js";
import { address, go, later, reopen, view } from "./view.js";

export const groupsView = (options) => load(withOptions("groups", options), (screen) => {
  const { label, rows } = screen;
  if (label === null) return noGroup(screen);
  const ticked = new Map(rows.map((row) => [row.row, row.version]));
  const next = (passed) => call("pass", { rows: passed.map((row) => row.row) }).then(() => go(address("groups")), (error) => say(error.message, true));
  const send = (name, isNew) => ticked.size > 0 && save("answers", { versions: Object.fromEntries(ticked), label: name, new: isNew },
    { what: `${counted(ticked.size, "row is", "rows are")} ${name}`, then: () => next(rows.filter((row) => !ticked.has(row.row))) });
  const confirm = button(() => send(label, false), { class: "primary", id: "confirm" });
  const ticks = tickBoxes(rows, ticked, () => {
    fill(confirm, html("kbd", {}, "Enter"), `${counted(ticked.size, "row is", "rows are")} `, badge(label)).disabled = ticked.size === 0;
  });
  const others = screen.offered.filter((name) => name !== label).map((name) => html("a", { href: address("groups", { label: name }) }, badge(name)));
  show(html("section", { id: "group" },
    html("div", { class: "heading" }, html("label", {}, ticks.all, html("h2", {}, "Are these all ", badge(label), "?"))),
    aside("Untick the odd ones, and confirm the rest."), tickedList(rows, ticks)),
  others.length > 0 && html("section", {}, html("h3", {}, "Other groups"),
    html("div", { class: "buttons offered" }, others, screen.more > 0 && html("span", { class: "aside" }, `and ${screen.more} more`))),
  html("div", { id: "selection" }, confirm, picker(send, { folded: true, placeholder: "Or type another class" }).takeKeys(),
    button(() => next(rows), {}, html("kbd", {}, "s"), "Not now")));
  Object.assign(view.keys, { Enter: () => send(label, false), s: () => next(rows), ArrowRight: () => next(rows) });
  ticks.update();
  scrollTo(0, 0);
});

function noGroup({ has_model: hasModel }) {
  const text = frame.refitting ? "The model is catching up…"
    : hasModel ? "No group is left. The rows that you left out are under Rows, and Label asks about them."
    : "Groups begin once two classes have a label.";
  show(html("section", { id: "group" }, html("h2", {}, "Groups of like rows"), html("p", {}, text)));
  if (frame.refitting) later(reopen, 500);
}
