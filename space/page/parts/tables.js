// Tables of heads and of points, whose rows act on the picture.

import { settings } from "../data/settings.js";
import { colourOf, numberOf } from "../picture/marks.js";
import { h, spoken } from "./dom.js";

export const table = (name, titles, rows) =>
  h(
    "table",
    { class: name, "aria-label": name },
    h(
      "thead",
      h(
        "tr",
        titles.map((title) => h("th", { scope: "col" }, title)),
      ),
    ),
    h("tbody", rows),
  );

/** A row that mouse, touch and keyboard can choose. It `light`s up its point for as long as it is pointed at. */
export function liveRow(key, cells, { chosen, choose, light, faint }) {
  const attributes = { tabindex: 0, "data-key": key, "aria-current": String(chosen), class: faint && "faint" };
  const events = {
    onclick: ({ target }) => target.closest("button, input") || choose(),
    onkeydown: ({ key, target, currentTarget }) => key === "Enter" && target === currentTarget && choose(),
    onpointerenter: () => light?.(true),
    onpointerleave: () => light?.(false),
    onfocus: () => light?.(true),
    onblur: () => light?.(false),
  };
  return h(
    "tr",
    { ...attributes, ...events },
    cells.map((cell) => h("td", cell)),
  );
}

export const pointName = (name, colour = colourOf(name)) => [
  h("i", { class: "swatch", style: `background: ${colour}` }),
  spoken(name),
];

export const coordinates = (point) => (point ? [point[0].toFixed(1), point[1].toFixed(1)] : ["", ""]);

export function headsTable(heads, chosen, choose) {
  const columns = {
    Head: numberOf,
    Kind: (head) => head.kind,
    Score: (head) => head.score.toFixed(2),
    Yaw: (head) => degrees(head, 0),
    Pitch: (head) => degrees(head, 1),
    Roll: (head) => degrees(head, 2),
  };
  const titles = Object.keys(columns).filter((title) => heads.some((head, at) => columns[title](head, at) != null));
  const cells = (head, index) => titles.map((title) => columns[title](head, index));
  const rows = heads.map((head, index) =>
    liveRow(`head-${index}`, cells(head, index), { chosen: index === chosen, choose: () => choose(index) }),
  );
  return table("heads", titles, rows);
}

const isUnsure = (head) => head.angle_score != null && head.angle_score < settings.visible;

const degrees = (head, axis) => head.angles && `${Math.round(head.angles[axis]) || 0}°${isUnsure(head) ? "?" : ""}`;

export function pointsTable(head, names, chosen, choose, light) {
  const rows = head.points.map((point, index) => {
    const hidden = point && point[2] < settings.visible;
    const actions = { chosen: index === chosen, choose: () => choose(index), light: (on) => light(on ? index : null) };
    const cells = point && [pointName(names[index]), ...coordinates(point), hidden ? "hidden" : point[2].toFixed(2)];
    return cells && liveRow(`point-${index}`, cells, { ...actions, faint: hidden });
  });
  return table("points", ["Point", "x", "y", "Score"], rows);
}
