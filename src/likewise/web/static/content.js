// How a class and a row's cells are shown.

import { aside, counted, grid, html, percent } from "./dom.js";
import { frame } from "./server.js";
import { address } from "./view.js";

// These can be told apart with the commonest kinds of colour blindness. Later hues are a golden angle apart.
const COLOURS = ["#1f86c4", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#7ccbf5", "#7a68d8", "#999933", "#b03a76"];

export function colourOf(label) {
  const slot = frame.slots.get(label);
  return slot === undefined ? "#8a8f98" : COLOURS[slot] ?? `hsl(${Math.round((slot * 137.508) % 360)} 62% ${[42, 56, 68][slot % 3]}%)`;
}

export const badge = (label) => html("span", { class: "badge", "--class": colourOf(label) }, label);

export const rowLink = (row) => html("a", { class: "name", href: address(`label/${row.row}`) }, row.name);

export function labelOf(row) {
  if (row.label !== null) return [badge(row.label), " ", row.source && html("small", {}, row.source === "you" ? "by you" : "in the table")];
  if (row.suggested === undefined) return html("i", {}, row.skipped ? "skipped" : "no label");
  return html("span", { class: "suggested" }, badge(row.suggested), " ", html("small", {}, `${percent(row.confidence)}${row.skipped ? ", skipped" : ""}`));
}

export function pictures(cell, large = false) {
  const missing = (event) => event.target.replaceWith(html("i", { class: "no-picture" }, "no picture"));
  return (cell.pictures ?? []).map((src) => html("img", { src: large ? `${src}?large=true` : src, alt: cell.values[0] ?? cell.column, error: missing }));
}

export const hasPictures = (rows) => rows.some((row) => row.cells.some((cell) => cell.pictures));

// A row in a list: its pictures and texts, and up to so many of its other cells.
export function digest(row, most = 4) {
  const filled = row.cells.filter((cell) => cell.values.length > 0 && !cell.pictures);
  const [texts, shown] = [filled.filter((cell) => cell.prose), row.cells.flatMap((cell) => pictures(cell))];
  const others = filled.filter((cell) => !cell.prose && (cell.evidence || texts.length + shown.length === 0));
  const pairs = others.slice(0, most).map((cell) => html("span", {}, html("small", {}, cell.column), " ", cell.values[0]));
  return html("div", { class: "digest" }, shown, texts.map((cell) => html("p", {}, cell.values[0])),
    pairs.length > 0 && html("p", { class: "pairs" }, pairs, others.length > most && html("small", {}, "…")));
}

// Whole words, unless their script has no spaces.
export function marked(text, words) {
  if (words.length === 0) return text;
  const whole = (word) => (/^[\u0e00-\u17ff\u3040-\u9fff]/.test(word) ? word : `(?<![\\p{L}\\p{N}])${word}(?![\\p{L}\\p{N}])`);
  const escaped = words.map((word) => whole(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")));
  return text.split(new RegExp(`(${escaped.join("|")})`, "iu")).map((part, at) => (at % 2 ? html("mark", {}, part) : part));
}

export const unmatchedAnswers = (answers) => answers.length > 0 && html("section", { id: "unmatched" },
  html("h2", {}, `${counted(answers.length, "answer matches", "answers match")} no row`),
  aside("Their rows have changed or gone, so they are in no export. They stay in the answers file, and count again if the rows come back."),
  grid(["Row, as it was called", "Label"], answers.map((one) => [one.name, badge(one.label)])));
