// Elements from code. Strings only ever become text, so nothing that a visitor names can become markup.

import { urlOf } from "../data/files.js";

function build(element, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(hasAttributes ? rest : [first, ...rest]));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

export const h = (tag, ...content) => build(document.createElement(tag), content);

export const svg = (tag, ...content) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), content);

export const button = (title, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, title);

export const row = (...children) => h("div", { class: "row" }, children);

export const hint = (...children) => h("p", { class: "hint" }, children);

export function image(file) {
  const element = h("img", { alt: "", draggable: "false" });
  urlOf(file).then((url) => element.setAttribute("src", url));
  return element;
}

const filledWith = new WeakMap();

/** Replace the children if `facts` have changed. The focus stays on the element of the same `data-key`. */
export function fill(element, facts, children) {
  const signature = JSON.stringify(facts);
  if (filledWith.get(element) === signature) return;
  filledWith.set(element, signature);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present([children()]));
  if (focused) element.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const spoken = (name) => name.replaceAll("_", " ");
