// Rows with a tick box each, as a table, a list or a grid of pictures. `ticked` maps rows to their versions.

import { digest, hasPictures, labelOf, rowLink } from "./content.js";
import { html } from "./dom.js";

export function tickBoxes(rows, ticked, changed) {
  let last = 0;
  const set = (row, on) => (on ? ticked.set(row.row, row.version) : ticked.delete(row.row));
  const boxes = rows.map((row, at) => html("input", { type: "checkbox", "aria-label": row.name, click: (event) => {
    const span = event.shiftKey ? rows.slice(Math.min(at, last), Math.max(at, last) + 1) : [row];
    for (const one of span) set(one, event.target.checked);
    last = at;
    update();
  } }));
  const all = html("input", { type: "checkbox", "aria-label": "All these rows", click: (event) => {
    for (const row of rows) set(row, event.target.checked);
    update();
  } });

  function update() {
    rows.forEach((row, at) => (boxes[at].checked = ticked.has(row.row)));
    all.checked = boxes.length > 0 && boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    changed();
  }

  // A click anywhere on a row ticks it, unless it follows a link or selects text.
  const clickOn = (at) => (event) => {
    if (event.target.closest("a, input") || (!event.shiftKey && String(getSelection()))) return;
    boxes[at].dispatchEvent(new MouseEvent("click", { shiftKey: event.shiftKey }));
  };
  return { boxes, all, update, clickOn };
}

export function tickedList(rows, { boxes, clickOn }) {
  const item = (row, at) => html("li", { "data-row": row.row, click: clickOn(at) },
    boxes[at], digest(row), html("div", { class: "about" }, labelOf(row), " ", rowLink(row)));
  return html("ul", { class: hasPictures(rows) ? "ticks pictures" : "ticks" }, rows.map(item));
}
