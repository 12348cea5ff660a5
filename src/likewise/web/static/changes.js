// Saving changes one at a time, and taking back those that this tab has made.

import { say } from "./dom.js";
import { call } from "./server.js";
import { reopen, view } from "./view.js";

const KEPT = 200;
const STORED = `undo ${location.pathname}`;
const done = JSON.parse(sessionStorage.getItem(STORED) ?? "[]");
const undoButton = document.getElementById("undo");
let saving = null;

function remember() {
  sessionStorage.setItem(STORED, JSON.stringify(done.slice(-KEPT)));
  undoButton.hidden = done.length === 0;
  undoButton.title = done.length ? `Take back: ${done.at(-1).what}` : "";
}

// A change that comes while another is on its way is dropped: it would land on something that the user has not seen.
// `what` words it, `row` is the one row that it is about, and `then` draws the reply if the view is still open. `stale`
// does so if the rows have changed meanwhile.
export function save(route, body, { what, row, then = reopen, stale = reopen }) {
  if (saving) return;
  const turn = view.turn;
  saving = call(route, body).then((screen) => {
    done.push({ batch: screen.batch, what, row, label: body.label });
    remember();
    if (turn === view.turn) then(screen);
    say(`Saved: ${what}.`);
  }).catch((error) => {
    if (error.stale && turn === view.turn) stale();
    say(`Not saved. ${error.message}`, true);
  }).finally(() => (saving = null));
}

export async function whenSaved(action) {
  while (saving) await saving;
  action();
}

// By default the last change.
export async function undo(batch) {
  while (saving) await saving;
  const at = batch === undefined ? done.length - 1 : done.findIndex((one) => one.batch === batch);
  if (at < 0) return say("This tab has nothing to undo.");
  const change = done[at];
  const forget = () => done.splice(at, 1);
  saving = call("undo", { batch: change.batch }).then(({ versions }) => {
    forget();
    (view.undone ?? reopen)({ ...change, versions });
    say(`Took back: ${change.what}.`);
  }).catch((error) => {
    if (error.stale) forget();
    say(error.message, true);
  }).finally(() => {
    saving = null;
    remember();
  });
}

undoButton.addEventListener("click", (event) => event.detail < 2 && undo());
remember();
