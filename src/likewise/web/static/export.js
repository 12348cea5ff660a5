// The Export view: the file, and what `label` says of it.

import { unmatchedAnswers } from "./content.js";
import { aside, button, fill, html, say, sentence, show } from "./dom.js";
import { call, load } from "./server.js";

export const exportView = () => load("export", ({ precision, unmatched }) => {
  const summary = html("section", { id: "summary", hidden: true });
  const start = button(() => download(start, summary), { class: "primary", id: "download" }, "Download the labelled file");
  show(html("section", {}, html("h2", {}, "Export"),
    html("p", {}, "Your table as it came, with your answers in the target column and three new columns: the label, its confidence and its reason. Your own file is not changed."),
    precision !== null && html("p", {}, `With --precision ${precision}, only the rows that the checks vouch for are filled. Progress says how many those are.`),
    start,
    aside("Sort by the confidence to see which labels deserve a look. Your answers stay saved, so you can go on at any time.")),
  unmatchedAnswers(unmatched), summary);
  setTimeout(() => start.focus());
});

async function download(start, summary) {
  say("Labelling every row…");
  start.disabled = true;
  try {
    const { name, headline, remarks, notes } = await call("export", {});
    html("a", { href: "api/export/file", download: name }).click();
    fill(summary, html("h2", {}, name), [headline, ...remarks].map(sentence), html("h3", {}, "How the table was taken"),
      html("div", { class: "aside" }, notes.map(sentence))).hidden = false;
    say(`Downloaded ${name}.`);
  } catch (error) {
    say(error.message, true);
  } finally {
    start.disabled = false;
  }
}
