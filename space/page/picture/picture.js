// The one picture component: a photo or video that zooms and pans, with its heads on it.

import { urlOf } from "../data/files.js";
import { button, h, svg } from "../parts/dom.js";
import { distance, listen } from "./gestures.js";
import { drawMarks } from "./marks.js";
import { View } from "./view.js";

const REACH = { mouse: 10, pen: 12, touch: 20 }; // pixels within which a point is hit
const [STEP, PAN, LEAST_BOX] = [1.5, 30, 10];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = "Picture. + and - zoom, 0 shows all, arrows move, Enter clicks the middle, and B boxes a head.";

/**
 * `onTap(point, hit)` and `onBox(box)` get the photo's pixels; a hit is { head, point }. With `onMove(hit, point)`,
 * points can be dragged. `empty` is shown while there is no photo.
 */
export function createPicture({ empty, onTap, onBox, onMove }) {
  const view = new View();
  const [photo, video] = [h("img", { alt: "", draggable: "false" }), h("video", { playsinline: true, loop: true })];
  const overlay = svg("svg");
  const stage = h(
    "div",
    { class: "stage", tabindex: 0, role: "application", "aria-label": KEYS },
    photo,
    video,
    overlay,
  );
  const boxer = button("Box a head", () => setBoxing(!boxing), { title: "Drag around a head that was missed (B)" });
  const tool = (sign, name, factor) => button(sign, () => zoom(factor), { "aria-label": name, title: name });
  const zooms = [tool("−", "Zoom out", 1 / STEP), tool("+", "Zoom in", STEP), tool("⤢", "Show all", 0)];
  const tools = h("div", { class: "tools" }, boxer, zooms);
  const element = h("div", { class: "picture" }, stage, tools, h("div", { class: "empty" }, empty));
  let scene = { heads: [] };
  let boxing = false;
  let hovered, dragged, band, lastTap, wanted;
  video.muted = true;

  function draw() {
    element.classList.toggle("blank", !scene.file);
    if (!scene.file || !stage.clientWidth) return overlay.replaceChildren();
    Object.assign(view, { frame: [stage.clientWidth, stage.clientHeight], size: scene.size });
    wanted ? view.show(wanted) : view.move(1);
    wanted = undefined;
    const [[left, top], [width, height]] = [view.toFrame([-0.5, -0.5]), scene.size.map((side) => side * view.scale)];
    (scene.video ? video : photo).style = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    const heads = scene.heads.map((head, index) =>
      index === dragged?.head ? { ...head, points: head.points.with(dragged.point, dragged.to) } : head,
    );
    const lit = dragged ? { chosen: dragged.head, lit: dragged.point } : hovered != null && { lit: hovered };
    const outline = band && svg("path", { class: "band", d: `M${band[0]}H${band[1][0]}V${band[1][1]}H${band[0][0]}z` });
    overlay.replaceChildren(...drawMarks({ ...scene, heads, ...lit }, view), outline ?? "");
  }

  /** Whether the zoom changed. */
  function zoom(...change) {
    const before = view.zoom;
    view.move(...change);
    draw();
    return view.zoom !== before;
  }

  function setBoxing(on) {
    [boxing, band, boxer.ariaPressed] = [on, undefined, on];
    stage.classList.toggle("boxing", on);
    draw();
  }

  function finishBox(corners) {
    const [a, b] = corners.map((corner) => view.clamp(view.toPhoto(corner)));
    const box = [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => Math.round(pick(a[axis], b[axis]))));
    setBoxing(false);
    if (Math.min(box[2] - box[0], box[3] - box[1]) * view.scale >= LEAST_BOX) onBox(box);
  }

  /** The nearest point within reach, or else the smallest head there. */
  function hitAt(place, pointer) {
    const gapsOf = (head, index) =>
      head.points.map((point, at) => ({ head: index, point: at, gap: point && distance(view.toFrame(point), place) }));
    const near = scene.heads.flatMap(gapsOf).filter(({ gap }) => gap != null && gap <= (REACH[pointer] ?? REACH.touch));
    if (near.length && scene.points !== false) return near.sort((a, b) => a.gap - b.gap)[0];
    const [x, y] = view.toPhoto(place);
    const holds = ({ box }) => box && x >= box[0] && y >= box[1] && x <= box[2] && y <= box[3];
    const head = scene.heads.findLastIndex(holds);
    return head < 0 ? undefined : { head };
  }

  const movable = (place, pointer) => onMove && hitAt(place, pointer)?.point != null;

  function grab(start, pointer) {
    if (boxing) {
      const move = (_, to) => {
        band = [start, to];
        draw();
      };
      return { move, end: () => finishBox(band), cancel: () => setBoxing(false) };
    }
    if (!movable(start, pointer)) return { move: (from, to) => zoom(1, from, to) };
    const hit = hitAt(start, pointer);
    const point = scene.heads[hit.head].points[hit.point];
    const offset = view.toFrame(point).map((value, axis) => value - start[axis]);
    const cancel = () => {
      dragged = undefined;
      draw();
    };
    const move = (_, to) => {
      dragged = { ...hit, to: [...view.clamp(view.toPhoto(to.map((value, axis) => value + offset[axis]))), point[2]] };
      draw();
    };
    const end = () => {
      onMove(hit, dragged.to.slice(0, 2));
      cancel();
    };
    return { move, end, cancel };
  }

  function tap(place, pointer) {
    const [point, hit] = [view.toPhoto(place), hitAt(place, pointer)];
    stage.focus({ preventScroll: true });
    // The second half of a double click lands on the point that the first has placed.
    const repeated = lastTap && hit?.point != null && distance(view.toFrame(lastTap), place) <= REACH[pointer] / 2;
    lastTap = repeated ? undefined : point;
    if (!repeated && !boxing && view.holds(point)) onTap(point, hit);
  }

  stage.onkeydown = (event) => {
    const [middle, arrow, far] = [view.frame.map((side) => side / 2), ARROWS[event.key], event.shiftKey ? 10 : 1];
    const lit = onMove && scene.heads[scene.chosen]?.points[scene.lit];
    const shifted = (place, by) => arrow.map((step, axis) => place[axis] + step * by);
    const nudge = () => onMove({ head: scene.chosen, point: scene.lit }, view.clamp(shifted(lit, far)));
    const corners = [-1, 1].map((sign) => middle.map((value) => value + (sign * Math.min(...view.frame)) / 3));
    const actions = {
      "+": () => zoom(STEP),
      "=": () => zoom(STEP),
      "-": () => zoom(1 / STEP),
      0: () => zoom(0),
      b: () => setBoxing(!boxing),
      Escape: () => (boxing ? setBoxing(false) : onTap()),
      Enter: () => (boxing ? finishBox(corners) : tap(middle, "mouse")),
    };
    const pan = () => zoom(1, shifted(middle, event.shiftKey ? PAN / 10 : PAN), middle);
    const action = arrow ? (lit && !boxing ? nudge : pan) : actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  const claims = (place) => boxing || view.zoom > 1 || movable(place, "touch");
  const hover = (place) => stage.classList.toggle("movable", Boolean(movable(place, "mouse")));
  listen(stage, { grab, tap, zoom, claims, hover });
  new ResizeObserver(draw).observe(stage);

  async function load({ file, video: isVideo }) {
    [view.zoom, lastTap, hovered, wanted, photo.hidden, video.hidden] = [1, undefined, null, undefined, true, true];
    video.pause();
    setBoxing(false);
    const url = file && (await urlOf(file));
    if (url && file.kept === scene.file?.kept) Object.assign(isVideo ? video : photo, { src: url, hidden: false });
  }

  return {
    element,
    video,
    /** A scene has a `file`, its `size`, `heads`, `names`, a `skeleton`, the `chosen` head and its `lit` point. */
    show(next) {
      const before = scene;
      scene = { ...next, heads: next.heads ?? [] };
      if (next.file?.kept !== before.file?.kept) load(next);
      draw();
    },
    light(point) {
      hovered = point;
      draw();
    },
    zoomTo(box) {
      wanted = box;
      draw();
    },
  };
}
