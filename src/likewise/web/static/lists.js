// The Answers, Review and Export views.

import { badge, call, counted, grid, html, load, page, percent, request, rowLink, say, show } from "./page.js";

export const answersView = () => load("answers", ({ rows, unmatched }) => {
  const skipped = rows.filter((row) => row.skipped);
  const listed = (title, lines) => lines.length > 0 && [html("h2", {}, title), grid(["Row", "Label"], lines)];
  show(html("section", {},
    html("p", { class: "aside" }, rows.length ? "Newest first. Open a row to change its answer." : "No answers yet."),
    listed(`${counted(skipped.length, "row")} skipped`, skipped.map((row) => [rowLink(row), html("i", {}, "skipped")])),
    listed(counted(rows.length - skipped.length, "answer"), rows.filter((row) => !row.skipped).map((row) => [rowLink(row), badge(row.label)])),
    listed("Kept, but their rows have changed or gone", unmatched.map((row) => [row.name, row.label]))));
});

export function reviewView() {
  show(html("p", { class: "aside" }, "Judging each label by the others…"));
  load("review", ({ headline, suspects }) => {
    const lines = suspects.map((row) => [rowLink(row), badge(row.label), percent(Math.min(row.chance, 0.99)), html("span", { class: "aside" }, row.reason, row.check && html("b", {}, " This is a check: a change counts as a miss.")), verdicts(row)]);
    show(html("section", { id: "review" }, html("h2", {}, "Labels that may be wrong"), html("p", {}, headline),
      lines.length ? grid(["Row", "Labelled", "Chance wrong", "What speaks for another class", ""], lines) : html("p", { class: "aside" }, "None is left to review.")));
    document.querySelector("#review .buttons button")?.focus();
  });
}

function verdicts(row) {
  const buttons = html("div", { class: "buttons" });
  const decide = (label, done) => async () => {
    try {
      await call("answer", { row: row.row, version: row.version, label, review: true });
      buttons.replaceChildren(html("b", {}, done));
      say(`Saved: ${row.name} is ${label}.`);
      (document.querySelector("#review .buttons button") ?? document.querySelector("main")).focus();
    } catch (error) {
      say(error.message, true);
    }
  };
  buttons.append(html("button", { click: decide(row.label, "Kept") }, "Keep"),
    html("button", { click: decide(row.suggested, `Changed to ${row.suggested}`) }, "Change to ", badge(row.suggested)));
  return buttons;
}

export function exportView() {
  const button = html("button", { class: "primary", id: "download", click: download }, "Download the labelled file");
  show(html("section", {}, html("h2", {}, "Export"),
    html("p", {}, "Your table as it came, with your answers in the target column and three new columns: the label, its confidence and its reason. Your own file is not changed."),
    page.precision !== null && html("p", {}, `With --precision ${page.precision}, only the rows that the checks vouch for are filled. Progress says how many those are.`),
    button,
    html("p", { class: "aside" }, "Sort by the confidence to see which labels deserve a look. Your answers stay saved, so you can go on at any time.")));
  button.focus();
}

async function download() {
  say("Labelling every row…");
  try {
    const reply = await request("export");
    const name = decodeURIComponent(reply.headers.get("content-disposition").split("''")[1]);
    html("a", { href: URL.createObjectURL(await reply.blob()), download: name }).click();
    say(`Downloaded ${name}. ${decodeURIComponent(reply.headers.get("likewise-notes"))}`);
  } catch (error) {
    say(error.message, true);
  }
}
