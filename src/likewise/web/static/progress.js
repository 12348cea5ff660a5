// The Progress view: accuracy, counts, and the map of the rows.

import { badge, colourOf, counted, grid, html, later, load, page, percent, rowLink, show, svg } from "./page.js";

export const progressView = () => load("progress", (screen) => {
  const map = html("section", { id: "map" }, html("h2", {}, "Map"), html("p", { class: "aside" }, "Drawing…"));
  const counts = screen.classes.map((one) => [badge(one.name), one.given.toLocaleString("en"), one.filled.toLocaleString("en")]);
  show(html("div", { class: "columns" },
    html("div", {}, accuracy(screen), html("section", {}, html("h2", {}, "Classes"), grid(["Class", "Given", "Filled"], counts)),
      html("details", {}, html("summary", {}, "How the table was taken"), screen.notes.map((note) => html("p", { class: "aside" }, note)))),
    map));
  if (screen.refitting) later(progressView, 700);
  else load("map", ({ dots }) => drawMap(map, dots, screen.rows));
});

// A range is rounded outwards, as in a summary.
const between = ({ low, high }) => `likely between ${Math.floor(100 * low + 1e-6)}% and ${Math.ceil(100 * high - 1e-6)}%`;

function accuracy({ expected, checks, curve, given, rows, informative, remarks, precision, classes }) {
  const figure = (id, value, title, text) => html("div", { id }, html("b", {}, value), html("span", {}, title), html("span", { class: "aside" }, text));
  const missing = (need) => (given < rows ? need : "every row has a label");
  const answered = counted(checks.asked - checks.skipped, "check");
  const filled = classes.reduce((sum, one) => sum + one.filled, 0);
  return html("section", {}, html("h2", {}, `${counted(given, "label")} for ${counted(rows, "row")}`),
    html("div", { class: "figures" },
      figure("expected", expected ? percent(expected.value) : "–", "expected to be right", expected ? between(expected) : missing("needs ten labels and two classes")),
      figure("measured", checks.range ? percent(checks.range.value) : "–", `measured by ${answered}`, checks.range ? between(checks.range) : missing("needs ten checks"))),
    precision !== null && html("p", { id: "promise" }, `Export fills ${filled.toLocaleString("en")} of the ${counted(rows - given, "unlabelled row")}, at --precision ${precision}.`),
    !informative && html("p", { class: "problem" }, "So far the columns do no better than guessing the commonest class."),
    html("div", { id: "remarks" }, remarks.map((remark) => html("p", {}, remark.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part))))),
    curve.length > 1 && drawCurve(curve),
    html("p", { class: "aside" }, "Every fifth question here is a check. You can stop when the measured range is good enough."));
}

function drawCurve(curve) {
  const [first, last] = [curve[0].labels, curve.at(-1).labels];
  const floor = Math.floor(4 * Math.min(0.75, ...curve.map((point) => point.low))) / 4;
  const x = (labels) => 42 + (440 * (labels - first)) / (last - first);
  const y = (share) => 10 + (150 * (1 - share)) / (1 - floor);
  const points = (key) => curve.map((point) => `${x(point.labels)},${y(point[key])}`);
  return svg("svg", { id: "curve", viewBox: "0 0 490 186", role: "img", "aria-label": "Expected accuracy against the number of labels" },
    [floor, (floor + 1) / 2, 1].map((share) => [svg("line", { x1: 42, x2: 482, y1: y(share), y2: y(share) }),
      svg("text", { x: 36, y: y(share) + 4, "text-anchor": "end" }, percent(share))]),
    svg("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    svg("polyline", { points: points("value").join(" ") }),
    svg("text", { x: 42, y: 178 }, counted(first, "label")),
    svg("text", { x: 482, y: 178, "text-anchor": "end" }, counted(last, "label")));
}

function drawMap(section, dots, rows) {
  const about = (dot) => `${dot.name}: ${dot.label ?? "no label"}${dot.given || !dot.label ? "" : ` (${percent(dot.confidence)})`}`;
  const ringed = dots.filter((dot) => dot.given).length < dots.length / 4;
  const circle = (dot) => svg("circle", { cx: 10 + 480 * dot.x, cy: 10 + 400 * dot.y, r: dot.given ? 4.5 : 3.8,
    class: `${colourOf(dot.label)}${dot.given && ringed ? " given" : ""}`, "fill-opacity": 0.15 + 0.85 * dot.confidence ** 2,
    click: () => page.go("label", dot.row) }, svg("title", {}, about(dot)));
  const doubtful = dots.filter((dot) => dot.label && !dot.given).sort((one, other) => one.confidence - other.confidence).slice(0, 6);
  const some = dots.length < rows ? `A random ${counted(dots.length, "row")}. ` : "";
  section.replaceChildren(...[html("h2", {}, "Map"),
    html("p", { class: "aside" }, `${some}Similar rows lie together. Pale dots are doubtful${ringed ? ", and ringed ones have a given label" : ""}. Click one to open it.`),
    svg("svg", { viewBox: "0 0 500 420", role: "img", "aria-label": "The rows, coloured by class" }, dots.sort((one, other) => one.given - other.given).map(circle)),
    doubtful.length > 0 && html("p", { class: "buttons aside" }, "Least sure:", doubtful.map(rowLink))].filter(Boolean));
}
