// The picture and table in which one photo's heads and points are edited.

import { sceneOf } from "../data/items.js";
import { button, fill, h, hint, row, spoken } from "../parts/dom.js";
import { liveRow, pointName, table } from "../parts/tables.js";
import { createPicture } from "../picture/picture.js";
import * as lessons from "./lesson.js";

const MARKS = "Squares are yours, and circles are guesses. Choose a row to place its point with a click.";
const KEYS =
  "N chooses the next point, arrows move it, H hides it and Delete clears it. A accepts the guesses, Page Up and " +
  "Page Down change the photo, and Ctrl+Z undoes.";

/** `current()` gives the lesson and its photo in hand, and `change(edit)` applies an edit that can be undone. */
export function createEditor({ empty, current, change }) {
  const picture = createPicture({ empty, onTap, onMove, onBox });
  const [prompt, heads, points] = [h("p", { class: "prompt" }), row(), h("div", { class: "tables" })];
  const accept = button("Accept the guesses", () => edit(lessons.acceptGuesses.bind(null, current().lesson)));
  const skip = button("Skip point", () => choose(at.head, nextBlank(wanted()), true));
  const panel = h("div", heads, points, row(accept, skip), hint(MARKS), h("details", h("summary", "Keys"), hint(KEYS)));
  // The head and point in hand. A click places that point if it is `armed`, and otherwise the first that has no place.
  let at = { head: 0 };
  let skipped = [];
  let zoomedTo;

  const head = () => current().photo?.heads[at.head];
  const places = () => lessons.inUse(current().lesson);
  const edit = (action) => head() && change(() => action(current().photo, head()));
  const isBlank = (place) => head() && head().points[place] === undefined && !skipped.includes(place);
  const blanks = () => places().filter(isBlank);
  const wanted = () => (at.armed && places().includes(at.place) ? at.place : blanks()[0]);

  function nextBlank(passed) {
    skipped.push(passed);
    return blanks()[0];
  }

  function choose(index, place, armed = false) {
    if (index !== at.head) skipped = [];
    at = { head: index, place, armed: armed && place != null };
    show();
  }

  function put(place, point) {
    const hidden = head().own.includes(place) && lessons.isHidden(head().points[place]);
    at = { head: at.head, place };
    edit((photo, one) => lessons.label(photo, one, place, point, hidden));
  }

  function onTap(point, hit) {
    const isElsewhere = hit && hit.head !== at.head && !at.armed && !holds(head().box, point);
    if (point && wanted() != null && !isElsewhere) put(wanted(), point);
    else choose(hit?.head ?? at.head, places()[hit?.point]);
  }

  function onMove(hit, point) {
    choose(hit.head);
    put(places()[hit.point], point);
  }

  function onBox(box) {
    const { photo } = current();
    change(() => lessons.setHeads(photo, [...photo.heads, lessons.blankHead(box)]));
    visit(photo.heads.length - 1);
  }

  function visit(index) {
    choose(index);
    picture.zoomTo(head().box);
  }

  function toggleHidden(place) {
    const point = head()?.points[place];
    if (point) edit((photo, one) => lessons.label(photo, one, place, point, !lessons.isHidden(point)));
  }

  const clear = (place) => head()?.points[place] && edit((photo, one) => lessons.unlabel(photo, one, place));

  function pointRow(place, index) {
    const [{ name }, point, own] = [current().lesson.points[place], head().points[place], head().own.includes(place)];
    const box = { type: "checkbox", checked: lessons.isHidden(point), disabled: !point, "data-key": `hide-${place}` };
    const cells = [
      pointName(name),
      h("span", { class: own && "own" }, own ? "you" : point ? "the model" : "not placed"),
      h("input", { ...box, "aria-label": `${name} is hidden`, onchange: () => toggleHidden(place) }),
      point && button("×", () => clear(place), { class: "cross", "aria-label": `Clear ${name}` }),
    ];
    const actions = { choose: () => choose(at.head, place, true), light: (on) => picture.light(on ? index : null) };
    return liveRow(`point-${place}`, cells, { ...actions, chosen: place === (wanted() ?? at.place) });
  }

  function headButtons({ heads: all }) {
    const remove = () => edit((photo) => lessons.setHeads(photo, photo.heads.toSpliced(at.head, 1)));
    const chip = (_, index) =>
      button(`Head ${index}`, () => visit(index), { "aria-pressed": `${index === at.head}`, "data-key": index });
    return [all.map(chip), all.length > 0 && button("Remove head", remove, { class: "link" })];
  }

  function advice({ lesson, photo }) {
    if (!photo?.size || !(photo.edited || photo.searchedBy)) return "";
    if (!head()) return "No head here. If there is one, box it.";
    if (wanted() != null) return ["Click ", h("b", spoken(lesson.points[wanted()].name)), " on the picture."];
    if (!places().length) return "Add the names of your points, under “Edit the names”.";
    return accept.disabled ? "This head is labelled." : "Drag the wrong points into place, then accept the rest.";
  }

  function show() {
    const { lesson, photo } = current();
    if (photo?.id !== zoomedTo?.id) [at, skipped, zoomedTo] = [{ head: 0 }, [], { id: photo?.id }];
    at.head = Math.max(0, Math.min(at.head, (photo?.heads.length ?? 0) - 1));
    const [used, { names, skeleton }] = [places(), lessons.schemeOf(lesson)];
    const shown = photo?.heads.map((one) => lessons.viewOf(one, used));
    picture.show({ ...sceneOf(photo), heads: shown, names, skeleton, chosen: at.head, lit: used.indexOf(at.place) });
    if (head() && photo.size && !zoomedTo.done) {
      zoomedTo.done = true;
      picture.zoomTo(head().box);
    }
    panel.hidden = !head();
    accept.disabled = !used.some((place) => head()?.points[place] && !head().own.includes(place));
    skip.hidden = wanted() == null;
    prompt.replaceChildren(...[advice(current())].flat());
    fill(heads, [photo?.heads.length, at.head], () => photo && headButtons(photo));
    fill(points, [shown?.[at.head], used, names, at, wanted()], () => {
      return head() && used.length > 0 && table("points", ["Point", "From", "Hidden", "Clear"], used.map(pointRow));
    });
  }

  const step = (by) => choose(at.head, places().at((places().indexOf(at.place) + by) % places().length), true);
  const keys = {
    h: () => toggleHidden(at.place),
    a: () => accept.click(),
    n: () => step(1),
    Delete: () => clear(at.place),
    Backspace: () => clear(at.place),
  };
  return { picture: picture.element, prompt, panel, keys, show };
}

const holds = ([x0, y0, x1, y1], [x, y]) => x >= x0 && y >= y0 && x <= x1 && y <= y1;
