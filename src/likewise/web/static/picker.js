// Choosing a class: by its digit, by a few letters of its name, or by a click. Adding one takes a step of its own.

import { badge } from "./content.js";
import { aside, button, fill, form, html, main } from "./dom.js";
import { beginsClass } from "./keys.js";
import { frame } from "./server.js";
import { view } from "./view.js";

// The first ten slots have a digit, unless a class's name begins with it. A class that is named by a digit has that one.
export function keyOf(name) {
  if (/^\d$/.test(name)) return name;
  const key = "1234567890"[frame.slots.get(name)];
  return frame.slots.has(key) || beginsClass(key) ? undefined : key;
}

const wordsOf = (text) => text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .split(/[^\p{L}\p{N}]+/u).filter(Boolean);

// Lower is better: the whole name, its start, the starts of its words, its initials, any part, or its letters in order.
function rank(name, text) {
  const [words, typed] = [wordsOf(name), wordsOf(text)];
  const [whole, part] = [words.join(""), typed.join("")];
  const tests = [
    name === text,
    name.toLowerCase() === text.toLowerCase(),
    name.toLowerCase().startsWith(text.toLowerCase()),
    ...(part ? [
      whole.startsWith(part),
      typed.every((start) => words.some((word) => word.startsWith(start))),
      words.map((word) => word[0]).join("").startsWith(part),
      whole.includes(part),
      part.length > 3 && new RegExp(`^${[...part].join(".{0,3}")}`, "u").test(whole),
    ] : []),
  ];
  return tests.indexOf(true);
}

export function matching(text) {
  const ranked = frame.classes.map((name) => [name, rank(name, text)]).filter(([, at]) => at >= 0);
  return text ? ranked.sort((one, other) => one[1] - other[1] || one[0].length - other[0].length).map(([name]) => name) : frame.classes;
}

// `choose` gets a name, and whether it is new. The `folded` list shows only while the search has the focus.
export function picker(chosen, { folded = false, mayAdd = true, placeholder = "Type to find a class" } = {}) {
  const list = html("div", { class: "choices", role: "listbox", "aria-label": "Classes", mousedown: (event) => event.preventDefault() });
  const field = html("input", { autocomplete: "off", spellcheck: "false", maxlength: 200, role: "combobox", "aria-label": placeholder,
    placeholder: frame.classes.length ? placeholder : "The first class", input: () => draw(), keydown: move });
  let [choices, at] = [[], -1];

  function choose(name, isNew) {
    main.focus({ preventScroll: true });
    chosen(name, isNew);
  }

  function draw() {
    const text = field.value.trim();
    const names = matching(text);
    const isNew = mayAdd && text !== "" && !frame.slots.has(text);
    choices = names.map((name) => button(() => choose(name, false), { role: "option", tabindex: -1 }, keyOf(name) && html("kbd", {}, keyOf(name)), badge(name)));
    if (isNew) choices.push(button(() => choose(text, true), { role: "option", tabindex: -1, class: "new" }, html("kbd", {}, "Shift+Enter"), `Add the class “${text}”`));
    fill(list, text && names.length === 0 && frame.classes.length > 0 && aside("No class has this name."), choices);
    highlight(text && (names.length > 0 || frame.classes.length === 0) ? 0 : -1);
  }

  function highlight(index) {
    at = index;
    choices.forEach((choice, place) => (choice.ariaSelected = place === at));
    if (at >= 0) list.scrollTop = choices[at].offsetTop - list.clientHeight / 2;
  }

  function move(event) {
    if (event.key === "Escape") {
      field.value = "";
      draw();
      main.focus({ preventScroll: true });
    } else if (event.key === "Enter" && event.shiftKey && !event.repeat) {
      event.preventDefault();
      list.querySelector(".new")?.click();
    } else if (["ArrowDown", "ArrowUp"].includes(event.key) && choices.length > 0) {
      event.preventDefault();
      highlight(event.key === "ArrowDown" ? (at + 1) % choices.length : (Math.max(at, 0) || choices.length) - 1);
    }
  }

  draw();
  const node = form(() => choices[at]?.click(), { class: folded ? "picker folded" : "picker" }, field, list);

  // Gives the picker the view's digits, and whatever is typed outside a field.
  node.takeKeys = () => {
    for (const name of frame.classes.filter(keyOf)) view.keys[keyOf(name)] = () => choose(name, false);
    view.keys["/"] = view.keys.n = () => field.focus();
    view.takesAnyWord = false;
    view.typed = (text) => {
      field.focus();
      field.value = text;
      draw();
    };
    return node;
  };
  return node;
}
