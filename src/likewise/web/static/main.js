// Switches between the views, and hands keys to the one that is open.

import { labelView } from "./label.js";
import { answersView, exportView, reviewView } from "./lists.js";
import { page, say, show } from "./page.js";
import { progressView } from "./progress.js";

const VIEWS = { label: labelView, answers: answersView, progress: progressView, review: reviewView, export: exportView };
const tabs = [...document.querySelectorAll("nav button")];

page.go = (name, row) => {
  page.turn += 1;
  page.keys = {};
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  say("");
  show();
  document.querySelector("main").focus({ preventScroll: true });
  VIEWS[name](row);
};

for (const tab of tabs) tab.addEventListener("click", () => page.go(tab.dataset.view));

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input");
  const pressing = event.key === "Enter" && event.target.matches("button, summary");
  if (typing || pressing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const view = event.shiftKey && Object.keys(VIEWS).find((name) => name[0] === key);
  const action = view ? () => page.go(view) : page.keys[key];
  if (!action) return;
  event.preventDefault();
  action();
});

page.go("label");
