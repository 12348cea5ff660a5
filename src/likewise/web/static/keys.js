// The keyboard. A key that may begin a word waits for the next one, so that typing a class's name only ever searches.

import { frame } from "./server.js";
import { view } from "./view.js";

// Keys that follow each other within so many milliseconds are one word.
const WORD_GAP = 400;
let held = null;
let lastLetter = -Infinity;

const beginsClass = (start) => frame.classes.some((name) => name.length > 1 && name.toLowerCase().startsWith(start));

function release() {
  const { action, timer, turn } = held;
  clearTimeout(timer);
  held = null;
  if (turn === view.turn) action();
}

function type(text) {
  lastLetter = performance.now();
  view.typed?.(text);
}

function press(event, everywhere) {
  const { key } = event;
  const isLetter = /^\p{L}$/u.test(key);
  if (held && key.length === 1 && (key !== held.key || beginsClass(key + key))) {
    // n opens the search by itself, so what follows it is the word, unless a class begins with both.
    const text = held.key === "n" && !beginsClass(`n${key.toLowerCase()}`) ? key : held.key + key;
    clearTimeout(held.timer);
    held = null;
    type(text);
    return true;
  }
  if (held) {
    const repeats = key === held.key;
    release();
    if (!repeats) return true;
  }
  const name = isLetter ? (event.shiftKey ? key.toUpperCase() : key.toLowerCase()) : key;
  const action = performance.now() - lastLetter < WORD_GAP && key.length === 1 ? null : view.keys[name] ?? everywhere[name];
  if (!action) {
    if (key.length === 1 && key !== " ") type(key);
    return key.length === 1 && key !== " ";
  }
  const mayBeTyping = isLetter ? !event.shiftKey || (view.typed && beginsClass(key.toLowerCase())) : key.length === 1 && beginsClass(key);
  if (mayBeTyping) held = { key, action, turn: view.turn, timer: setTimeout(release, WORD_GAP) };
  else action();
  return true;
}

export function listen(everywhere) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
    if (event.repeat && (key === "Enter" || (!isTyping && (key.length === 1 || key in view.keys)))) return event.preventDefault();
    if (isTyping || event.altKey || key === "Shift" || (["Enter", " "].includes(key) && target.matches("button, a, summary"))) return;
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z") return;
      event.preventDefault();
      return everywhere.u();
    }
    if (press(event, everywhere)) event.preventDefault();
  });
}
