// A picture with a model's heads on it, and their tables.

import { numberOf } from "../picture/marks.js";
import { createPicture } from "../picture/picture.js";
import { button, fill, h } from "./dom.js";
import { headsTable, pointsTable } from "./tables.js";

/** `onBoxes` gets the item's boxes whenever the visitor adds or removes one. */
export function createInspector({ empty, onBoxes, onChoose, anglesOnly = false }) {
  const tables = h("div", { class: "tables" });
  let scene = { heads: [], boxes: [] };
  let chosen = {}; // a head's number, and a point

  const picture = createPicture({
    empty,
    onBox: (box) => onBoxes([...scene.boxes, [scene.frame, box]]),
    onTap: (_, hit) => hit && choose(hit.head, hit.point),
  });
  const chosenHead = () => Math.max(0, scene.heads.map(numberOf).indexOf(chosen.number));

  function choose(head, point) {
    chosen = { number: numberOf(scene.heads[head], head), point };
    render();
    onChoose?.();
  }

  function visit(head) {
    choose(head);
    picture.zoomTo(scene.heads[head].box);
  }

  function render() {
    const [{ heads, names, boxes }, head] = [scene, chosenHead()];
    picture.show({ ...scene, chosen: head, lit: chosen.point, axes: anglesOnly, points: !anglesOnly });
    const drawn = boxes.findIndex(([frame, box]) => frame === scene.frame && `${box}` === `${heads[head]?.box}`);
    fill(tables, [heads, names, head, chosen.point], () => {
      const points = () => pointsTable(heads[head], names, chosen.point, (point) => choose(head, point), picture.light);
      const remove = button("Remove this box", () => onBoxes(scene.boxes.toSpliced(drawn, 1)), { class: "link" });
      return heads.length > 0 && [headsTable(heads, head, visit), drawn >= 0 && remove, !anglesOnly && points()];
    });
  }

  return {
    picture,
    tables,
    chosenNumber: () => chosen.number ?? scene.heads.map(numberOf)[0],
    show(next) {
      if (next.file?.kept !== scene.file?.kept) chosen = {};
      scene = { frame: 0, boxes: [], ...next, heads: next.heads ?? [] };
      render();
    },
  };
}
