// The Classes view: add, describe, rename, merge and remove.

import { save, whenSaved } from "./changes.js";
import { badge } from "./content.js";
import { aside, button, counted, fill, form, html, number, show } from "./dom.js";
import { keyOf, matching, picker } from "./picker.js";
import { load } from "./server.js";
import { address, rewrite, view } from "./view.js";

// A longer list can be narrowed.
const FEW_CLASSES = 12;

const field = (label, value, maxlength) => html("input", { value, maxlength, placeholder: label, "aria-label": label, autocomplete: "off" });

export const classesView = (options) => load("classes", (first) => {
  const [list, heading] = [html("ul", { id: "classes" }), html("h2")];
  const search = html("input", { type: "search", value: options.text, placeholder: "Find a class", "aria-label": "Find a class", input: () => draw() });
  let byName;
  function draw(screen) {
    if (screen) byName = new Map(screen.classes.map((one) => [one.name, one]));
    rewrite(address("classes", { text: search.value }));
    search.hidden = byName.size <= FEW_CLASSES && !search.value;
    fill(heading, counted(byName.size, "class", "classes"));
    fill(list, matching(search.value.trim()).filter((name) => byName.has(name)).map((name) => line(byName.get(name))));
  }
  const [scrolled, add] = [scrollY, adding(() => load("classes", draw))];
  show(add, html("section", {}, html("div", { class: "heading" }, heading, search), list));
  view.takesAnyWord = true;
  view.typed = (text) => {
    const box = search.hidden ? add.querySelector("input") : search;
    box.focus();
    box.value = text;
    draw();
  };
  draw(first);
  scrollTo(0, scrolled);
});

// The form stays, and is emptied at once, so that one name can be typed after another.
function adding(then) {
  const [name, description] = [field("Name of the new class", "", 200), field("What belongs in it (optional)", "", 1000)];
  function add() {
    const body = { name: name.value, description: description.value };
    name.value = description.value = "";
    name.focus();
    whenSaved(() => save("classes/add", body, { what: `${body.name.trim()} is a new class`, then }));
  }
  return html("section", {}, html("h2", {}, "Add a class"), form(add, { class: "fields", id: "add-class" }, name, description, html("button", {}, "Add")),
    aside("With a column of text, names and descriptions help to find a class's rows before it has labels. For a long list, start serve with --classes FILE."));
}

function line(one) {
  const item = html("li", { "data-class": one.name });
  const link = (who, text) => html("a", { href: address("rows", { label: one.name, who }) }, text);
  const closed = () => fill(item,
    html("div", {}, keyOf(one.name) && html("kbd", {}, keyOf(one.name)), badge(one.name), one.description && aside(one.description)),
    html("div", { class: "counts" }, link("labelled", `${number(one.labelled)} labelled`), link("unlabelled", `${number(one.suggested)} suggested`)),
    html("div", { class: "buttons" }, [["Edit", editing], ["Merge", merging], ["Remove", removing]].map(([name, step]) => button(() => open(step), {}, name))));
  function open(step) {
    fill(item, html("div", { class: "step" }, step(one, button(closed, {}, "Cancel"))));
    item.querySelector("input, button").focus();
  }
  return closed();
}

function editing(one, cancel) {
  const [name, description] = [field("Name", one.name, 200), field("Description", one.description, 1000)];
  const edit = () => save("classes/edit", { name: one.name, new_name: name.value, description: description.value },
    { what: name.value.trim() === one.name ? `${one.name} has a new description` : `${one.name} is now called ${name.value.trim()}` });
  return [form(edit, { class: "fields" }, name, description, html("button", { class: "primary" }, "Save"), cancel),
    one.in_table > 0 && aside("A new name also replaces the table's own labels, in the export and with --labels.")];
}

function merging(one, cancel) {
  const merge = (into) => save("classes/merge", { name: one.name, into }, { what: `${one.name} is merged into ${into}` });
  return [html("p", {}, `Give the ${counted(one.labelled, "row")} of `, badge(one.name), " to another class, and remove it."),
    picker(merge, { mayAdd: false, placeholder: "The class that stays" }), cancel];
}

function removing(one, cancel) {
  if (one.in_table > 0) {
    return [html("p", {}, "The table itself has ", badge(one.name), ` on ${counted(one.in_table, "row")}. Merge it into another class instead.`), cancel];
  }
  const remove = () => save("classes/remove", { name: one.name }, { what: `${one.name} is removed` });
  return [html("p", {}, "Remove ", badge(one.name), one.answers > 0 ? `, and clear its ${counted(one.answers, "answer")}?` : "?"),
    html("div", { class: "buttons" }, cancel, button(remove, { class: "primary" }, "Yes, remove it"))];
}
