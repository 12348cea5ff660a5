// The keyboard. Typing a class's name only ever searches, and an Enter that is held or doubled counts once.

import { frame } from "./server.js";
import { currentAddress, view } from "./view.js";

// Keys that follow each other within so many milliseconds are one word, or one press of Enter.
const GAP = 400;
let held = null;
let [lastLetter, lastEnter] = [-Infinity, -Infinity];

export const beginsClass = (start) => frame.classes.some((name) => name.length > 1 && name.toLowerCase().startsWith(start));

function type(text) {
  lastLetter = performance.now();
  view.typed?.(text);
}

// A letter waits for the next key, since it may begin the name of a new class.
function hold(key, action) {
  const { name } = currentAddress();
  const release = () => {
    clearTimeout(held.timer);
    held = null;
    if (name === currentAddress().name) action();
  };
  held = { key, release, timer: setTimeout(release, GAP) };
}

// Gives whether the key was taken.
function press({ key, shiftKey }, everywhere) {
  const isCharacter = key.length === 1;
  if (held && key !== held.key) {
    const first = held.key === "n" ? "" : held.key; // n only opens the search
    clearTimeout(held.timer);
    held = null;
    if (isCharacter) type(first + key);
    return true;
  }
  held?.release();
  const isLetter = /^\p{L}$/u.test(key);
  const name = isLetter && !shiftKey ? key.toLowerCase() : key;
  const action = () => (view.keys[name] ?? everywhere[name])?.();
  const beginsWord = isLetter && view.typed && (view.takesAnyWord || beginsClass(key.toLowerCase()));
  const isCommand = (name in view.keys || name in everywhere) && !(beginsWord && !shiftKey);
  if (isCharacter && key !== " " && (!isCommand || performance.now() - lastLetter < GAP)) type(key);
  else if (!isCommand) return false;
  else if (isLetter && (beginsWord || !shiftKey)) hold(key, action);
  else action();
  return true;
}

export function listen(everywhere) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
    if (key === "Enter") {
      if (event.repeat || (!isTyping && performance.now() - lastEnter < GAP)) return event.preventDefault();
      lastEnter = performance.now();
    }
    if (isTyping || event.altKey || key === "Shift") return;
    if (event.repeat && (key.length === 1 || key in view.keys)) return event.preventDefault();
    if (["Enter", " "].includes(key) && target.matches("button, a, summary")) return;
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z") return;
      event.preventDefault();
      return everywhere.u();
    }
    if (press(event, everywhere)) event.preventDefault();
  });
}
