// Calling the server, and the frame that each of its replies brings up to date.

import { counted, fill, html, say } from "./dom.js";
import { address, view } from "./view.js";

export const frame = { classes: [], slots: new Map(), target: "", refitting: false };

export async function call(route, body) {
  const options = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Start likewise serve again and open its new address; confirmed answers are kept.");
  });
  const screen = await reply.json().catch(() => ({}));
  if (reply.ok) return framed(screen);
  const fallback = reply.status === 403 ? "This address is out of date. Open the one that likewise serve printed last."
    : "Something went wrong. The terminal has the details; confirmed answers are kept.";
  throw Object.assign(new Error(screen.message ?? fallback), { stale: reply.status === 409 });
}

function framed(screen) {
  const { table, target, classes, refitting, problem, unmatched } = screen.frame;
  Object.assign(frame, { target, refitting, classes: classes.map((one) => one.name), slots: new Map(classes.map((one) => [one.name, one.slot])) });
  document.getElementById("subject").textContent = `${table} · ${target}`;
  const lost = unmatched > 0 && html("a", { href: address("rows", { who: "you" }) },
    `${counted(unmatched, "saved answer matches", "saved answers match")} no row of this table.`);
  fill(document.getElementById("warning"), problem, " ", lost).hidden = !problem && !lost;
  return screen;
}

// Draws the reply, unless the user has gone elsewhere meanwhile.
export async function load(route, draw, body) {
  const turn = view.turn;
  try {
    const screen = await call(route, body);
    if (turn === view.turn) draw(screen);
  } catch (error) {
    if (turn === view.turn) say(error.message, true);
  }
}

export const withOptions = (route, options) => address(route, options).slice(2);
