// The learning curve and the map of the rows.

import { colourOf, rowLink } from "./content.js";
import { aside, counted, fill, html, percent, svg } from "./dom.js";
import { address, go } from "./view.js";

const LEAST_SURE = 6;

// Its texts are outside the drawing, so that they keep their size on a narrow screen.
export function curve(points) {
  const [first, last] = [points[0].labels, points.at(-1).labels];
  const floor = Math.floor(4 * Math.min(0.75, ...points.map((point) => point.low))) / 4;
  const y = (share) => (100 * (1 - share)) / (1 - floor);
  const path = (key) => points.map((point) => `${(100 * (point.labels - first)) / (last - first)},${y(point[key])}`);
  const levels = [1, (floor + 1) / 2, floor];
  return html("figure", { id: "curve" }, html("div", { class: "levels" }, levels.map((share) => html("small", {}, percent(share)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Expected accuracy against the number of labels" },
      levels.map((share) => svg("line", { x1: 0, x2: 100, y1: y(share), y2: y(share) })),
      svg("polygon", { points: [...path("high"), ...path("low").reverse()].join(" ") }),
      svg("polyline", { points: path("value").join(" ") })),
    html("figcaption", {}, [first, last].map((count) => html("small", {}, counted(count, "label")))));
}

export function map(section, dots, rows) {
  const about = (dot) => `${dot.name}: ${dot.label ?? "no label"}${dot.given || !dot.label ? "" : ` (${percent(dot.confidence)})`}`;
  const ringed = dots.filter((dot) => dot.given).length < dots.length / 4;
  const circle = (dot) => svg("circle", { cx: 10 + 480 * dot.x, cy: 10 + 400 * dot.y, r: dot.given ? 4.5 : 3.8, "--class": colourOf(dot.label),
    class: dot.given && ringed && "given", "fill-opacity": 0.15 + 0.85 * dot.confidence ** 2,
    click: () => go(address(`label/${dot.row}`)) }, svg("title", {}, about(dot)));
  const doubtful = dots.filter((dot) => dot.label && !dot.given).sort((one, other) => one.confidence - other.confidence).slice(0, LEAST_SURE);
  const some = dots.length < rows ? `A random ${counted(dots.length, "row")}. ` : "";
  fill(section, html("h2", {}, "Map"),
    aside(`${some}Similar rows lie together. Pale dots are doubtful${ringed ? ", and ringed ones have a given label" : ""}. Click one to open it.`),
    svg("svg", { viewBox: "0 0 500 420", role: "img", "aria-label": "The rows, coloured by class" }, dots.sort((one, other) => one.given - other.given).map(circle)),
    doubtful.length > 0 && html("p", { class: "buttons aside" }, "Least sure:", doubtful.map(rowLink)));
}
