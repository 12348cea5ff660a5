// The Progress view: the accuracy, what can be promised, and the classes' shares.

import { badge, colourOf } from "./content.js";
import { aside, counted, grid, html, main, number, percent, sentence, show } from "./dom.js";
import { curve, map } from "./plots.js";
import { frame, load } from "./server.js";
import { address, later } from "./view.js";

export const progressView = () => load("progress", (screen) => {
  const drawn = main.querySelector("#map") ?? html("section", { id: "map" }, html("h2", {}, "Map"), aside("Drawing…"));
  show(html("div", { class: "columns" },
    html("div", {}, screen.find && search(screen), accuracy(screen), promise(screen), drawn),
    html("div", {}, shares(screen), html("details", {}, html("summary", {}, "How the table was taken"), html("div", { class: "aside" }, screen.notes.map(sentence))))));
  if (frame.refitting) later(progressView, 700);
  else load("map", ({ dots }) => map(drawn, dots, screen.rows));
});

// A range is rounded outwards, as in a summary.
function range({ low, high }, tenths = false) {
  const steps = tenths ? 10 : 1;
  return `${Math.floor(100 * steps * low + 1e-6) / steps}% to ${Math.ceil(100 * steps * high - 1e-6) / steps}%`;
}

const figure = (id, value, title, text) => html("div", { id }, html("b", {}, value), html("span", {}, title), html("span", { class: "aside" }, text));
const needed = (byNames) => (byNames ? "unknown while some classes go by their names alone; ten checks tell" : "needs ten labels and two classes");
const toChecks = (text) => html("a", { href: address("label", { checks: true }) }, text);

function accuracy({ expected, checks, curve: points, given, rows, informative, remarks, has_model: hasModel, by_names: byNames }) {
  const missing = (need) => (given < rows ? need : "every row has a label");
  const answered = counted(checks.asked - checks.skipped, "check");
  return html("section", {}, html("h2", {}, `${counted(given, "label")} for ${counted(rows, "row")}`, frame.refitting && html("small", {}, " updating…")),
    html("div", { class: "figures" },
      figure("expected", expected ? percent(expected.value) : "–", "of the others expected right", expected ? `likely ${range(expected)}` : missing(needed(byNames))),
      figure("measured", checks.range ? percent(checks.range.value) : "–", `measured by ${answered}`, checks.range ? `likely ${range(checks.range)}` : missing("needs ten checks"))),
    !informative && html("p", { class: "problem" }, "So far the columns do no better than guessing the commonest class."),
    html("div", { id: "remarks" }, remarks.map(sentence)),
    checks.ended > 0 && html("p", {}, `${counted(checks.ended, "earlier check is a plain label", "earlier checks are plain labels")} now: you have since answered many rows at once, and the rest may be harder.`),
    points.length > 1 && curve(points),
    hasModel && given < rows && aside("Every fifth question is a check, and all are scored by the model as it is now. ", toChecks("Answer only checks")));
}

function promise({ promise: found, precision, given, rows }) {
  if (precision === null || given === rows) return null;
  const more = found?.more;
  return html("section", { id: "promise" }, html("h2", {}, `At ${Number((100 * precision).toFixed(4))}% precision`),
    html("p", {}, `Export fills ${number(found?.rows ?? 0)} of the ${counted(rows - given, "unlabelled row")}`,
      found?.rows > 0 ? ", of which at least that share is right, with 90% confidence." : ": the checks vouch for none yet."),
    more ? html("p", {}, toChecks(`About ${number(more.checks)} more checks`), ` would probably raise that to about ${number(more.rows)}.`)
      : found && found.rows < rows - given && aside("With the model as it is, checks alone would probably not raise that. Label more rows first."));
}

const search = ({ find: { name, found, left }, by_names: byNames }) => html("section", { id: "find" }, html("h2", {}, "Looking for ", badge(name)),
  html("div", { class: "figures" }, figure("found", number(found), "found", ""),
    figure("hidden", left ? number(left.value) : "–", "probably left", left ? `likely ${number(left.low)} to ${number(left.high)}` : needed(byNames))));

function shares({ classes }) {
  const widest = Math.max(...classes.map(({ share }) => share?.high ?? share?.value ?? 0));
  const bar = ({ name, share }) => html("div", { class: "bar", "--class": colourOf(name), "--value": share.value / widest,
    "--low": (share.low ?? 0) / widest, "--high": (share.high ?? 0) / widest });
  const line = (one) => {
    const isSmall = one.share?.value < 0.095;
    return [html("a", { class: "plain", href: address("rows", { label: one.name }) }, badge(one.name)), number(one.given),
      one.share && [isSmall ? `${(100 * one.share.value).toFixed(1)}%` : percent(one.share.value),
        "low" in one.share && html("small", {}, ` ${range(one.share, isSmall)}`), bar(one)]];
  };
  const isGuess = classes.some(({ share }) => share && !("low" in share));
  return html("section", { id: "shares" }, html("h2", {}, "Classes"), isGuess && aside("These shares are a guess. Ten checks give them ranges."),
    grid(["Class", "Labels", isGuess ? "Share of all rows" : "Share of all rows, and likely range"], classes.map(line)));
}
