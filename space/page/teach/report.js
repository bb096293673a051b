// What a fit says of itself: the labels that look wrong, and how far off each point is on heads that it did not see.

import { button, h, hint, spoken } from "../parts/dom.js";
import { pointName, table } from "../parts/tables.js";

const LISTED = 10;

/** `visit(file)` shows a photo. */
export function reportOf({ errors, doubts }, visit) {
  const doubt = ({ file, names, cause }) => {
    const link = button(file.name, () => visit(file), { class: "link" });
    return h("p", { class: "doubtful" }, link, `${names.map(spoken).join(", ")} ${cause}`);
  };
  const row = ({ name, pixels, share }) => {
    const cells = [pointName(name), pixels.toFixed(1), `${(100 * share).toFixed(1)}%`];
    return h(
      "tr",
      cells.map((cell) => h("td", cell)),
    );
  };
  const measured = h(
    "details",
    h("summary", "How exact is it?"),
    hint("The mean error on labelled heads that were left out of a fit."),
    table("errors", ["Point", "Pixels", "Of the box"], errors.map(row)),
  );
  return [
    doubts.slice(0, LISTED).map(doubt),
    errors.length ? measured : hint("Label more heads to have its error measured."),
  ];
}
