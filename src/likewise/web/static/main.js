// Opens the view that the address names.

import { undo, whenSaved } from "./changes.js";
import { classesView } from "./classes.js";
import { main, say, show } from "./dom.js";
import { exportView } from "./export.js";
import { groupsView } from "./groups.js";
import { listen } from "./keys.js";
import { labelView } from "./label.js";
import { progressView } from "./progress.js";
import { reviewView } from "./review.js";
import { rowsView } from "./rows.js";
import { address, beginTurn, currentAddress, go } from "./view.js";

const VIEWS = { label: labelView, groups: groupsView, rows: rowsView, classes: classesView, progress: progressView, review: reviewView, export: exportView };
let opened = null;

function open() {
  const { name: asked, row, options } = currentAddress();
  const name = Object.hasOwn(VIEWS, asked) ? asked : "label";
  beginTurn();
  if (name !== opened) {
    for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
    if (opened) say("");
    show();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  opened = name;
  // Until the new view is drawn, what is left of the old one must not be answered.
  main.inert = true;
  Promise.resolve(VIEWS[name](options, row)).finally(() => (main.inert = false));
}

addEventListener("popstate", open);
addEventListener("open", open);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  whenSaved(() => go(link.getAttribute("href")));
});

const opening = (name, options) => () => whenSaved(() => go(address(name, options)));

listen({
  u: () => undo(),
  L: opening("label"),
  G: opening("groups"),
  T: opening("rows"),
  A: opening("rows", { who: "you", sort: "-answered" }),
  C: opening("classes"),
  P: opening("progress"),
  R: opening("review"),
  E: opening("export"),
});

open();
