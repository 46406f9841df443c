// Building elements. Children that are strings become text, never markup.

const byId = (id) => document.getElementById(id);

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter((child) => child));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Fills `parent` with radio buttons for [value, label] pairs. Returns a function that picks one. */
function choices(parent, options, onPick) {
  const inputs = new Map();
  for (const [value, label] of options) {
    const input = html("input", { type: "radio", name: parent.id, value });
    input.addEventListener("change", () => onPick(value));
    inputs.set(value, input);
    parent.append(html("label", {}, input, html("span", {}, label)));
  }
  return (value) => {
    inputs.get(value).checked = true;
    onPick(value);
  };
}

/** Replaces an element's children. As in `html`, those that are false are left out. */
function fill(element, ...children) {
  element.replaceChildren();
  return furnish(element, {}, children);
}

const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const badge = (word) => html("span", { class: "badge", "data-word": word }, word);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
