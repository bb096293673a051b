// The list of points to teach, in which they are added, renamed and removed.

import { button, counted, fill, h, hint, row } from "../parts/dom.js";
import { addNames, inUse, namesOf, rename } from "./lesson.js";

/** `change(edit)` applies an edit to the lesson, and says whether it could. */
export function createNames(change) {
  const [summary, list] = [h("summary"), h("div", { class: "names" })];
  const input = h("input", { placeholder: "chin, left_brow…", "aria-label": "New points", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    if (change((lesson) => addNames(lesson, input.value.split(",")))) input.value = "";
  };
  const remove = (places) =>
    change((lesson) => {
      for (const place of places(lesson)) lesson.points[place].removed = true;
    });
  const form = h(
    "form",
    { onsubmit },
    row(
      input,
      h("button", "Add"),
      button("Remove all", () => remove(inUse)),
    ),
  );
  const advice = hint(
    "Names with left and right are taken as a pair. A removed name gets its labels back if you add it again.",
  );

  function entry(name, place) {
    const onchange = ({ target }) => {
      if (!change((lesson) => rename(lesson, place, target.value))) target.value = name;
    };
    return row(
      h("input", { value: name, "aria-label": `Name of ${name}`, "data-key": place, onchange }),
      button("×", () => remove(() => [place]), { class: "cross", "aria-label": `Remove ${name}` }),
    );
  }

  return {
    element: h("details", summary, form, list, advice),
    show(lesson) {
      const [places, names] = [inUse(lesson), namesOf(lesson)];
      summary.textContent = `Edit the names (${counted(names.length, "point")})`;
      fill(list, [places, names], () => names.map((name, index) => entry(name, places[index])));
    },
  };
}
