// Thumbnails to browse by. Captions stand below them.

import { button, fill, h, image } from "./dom.js";

export function createStrip(onChoose) {
  const element = h("div", { class: "strip", role: "group", "aria-label": "Files" });
  let shown;

  /** `noteOf(item)` gives a few words, and "good", "doubtful" or "bad". */
  function show(items, chosen, noteOf) {
    const facts = items.map((item) => [item.id, item.thumbnail, noteOf(item)]);
    const tile = (item) => {
      const [note, tone] = noteOf(item);
      const frame = h("span", { class: "frame" }, item.thumbnail ? image(item.thumbnail) : item.error && "!");
      const content = [frame, h("b", item.file.name), h("small", { class: tone }, note)];
      return button(content, () => onChoose(item.id), { "data-key": item.id, title: item.file.name });
    };
    fill(element, facts, () => items.map(tile));
    for (const child of element.children) child.ariaCurrent = child.dataset.key === chosen?.id;
    const current = element.querySelector("[aria-current=true]");
    if (current && shown !== chosen.id) element.scrollLeft = current.offsetLeft - element.clientWidth / 2;
    shown = chosen?.id;
  }

  return { element, show };
}
