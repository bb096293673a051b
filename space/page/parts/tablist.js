// Tabs and their panels, for mouse, touch and keyboard.

import { h } from "./dom.js";

/** `tabs` has a `title` and an `element` under each name. `onOpen(name)` follows every opening. */
export function createTablist(tabs, onOpen) {
  const names = Object.keys(tabs);
  const buttons = names.map((name) => {
    const attributes = { id: `${name}-tab`, role: "tab", "aria-controls": name, onclick: () => open(name), onkeydown };
    return h("button", attributes, tabs[name].title);
  });
  const panels = names.map((name) =>
    h("section", { id: name, role: "tabpanel", "aria-labelledby": `${name}-tab` }, tabs[name].element),
  );

  function open(name) {
    for (const [index, other] of names.entries()) {
      Object.assign(buttons[index], { ariaSelected: other === name, tabIndex: other === name ? 0 : -1 });
      panels[index].hidden = other !== name;
    }
    onOpen(name);
  }

  function onkeydown(event) {
    const at = buttons.indexOf(event.target);
    const index = { ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1 }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    buttons.at(index).focus();
    open(names.at(index));
  }

  return { element: h("div", { class: "tablist", role: "tablist", "aria-label": "Tasks" }, buttons), panels, open };
}
