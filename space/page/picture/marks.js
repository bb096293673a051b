// Heads, points and axes as SVG, at one size on the screen whatever the zoom.

import { settings } from "../data/settings.js";
import { spoken, svg } from "../parts/dom.js";
import { placeLabels } from "./placing.js";

const SIDES = { right: "#fb923c", left: "#38bdf8", middle: "#facc15" };
const AXES = [
  ["#e5383b", 0.35],
  ["#2dc653", -0.35],
  ["#1e6bff", -0.55],
]; // colours, and lengths in box widths
const [NAMED_WIDTH, MOST_NAMED] = [110, 20]; // screen pixels across a head, and its points, for names to be shown
const [BADGE, CLEAR] = [20, 4]; // the height of a head's number, and the room around a point

export const colourOf = (name) => SIDES[name.toLowerCase().match(/left|right/)?.[0] ?? "middle"];

/** As the CSV has it: the track in a video, and else the face. */
export const numberOf = (head, index) => head.track ?? index;

export function drawMarks(scene, view) {
  const badges = scene.heads.map((head, index) => head.box && badgeOf(numberOf(head, index), head.box, view));
  const taken = badges.filter(Boolean).map(({ x, y, width }) => [x, y, x + width, y + BADGE]);
  for (const point of scene.heads.flatMap((head) => head.points).filter(Boolean)) {
    const [x, y] = view.toFrame(point);
    taken.push([x - CLEAR, y - CLEAR, x + CLEAR, y + CLEAR]);
  }
  return scene.heads.map((head, index) => {
    const chosen = index === scene.chosen;
    if (!head.box) return svg("g", points(scene, head, view, Infinity, chosen, taken));
    const corners = [head.box, head.box.slice(2)];
    const [[x0, y0], [x1, y1]] = corners.map((corner) => view.toFrame(view.clamp(corner)));
    const side = Math.max(x1 - x0, y1 - y0);
    return svg(
      "g",
      { class: `head${chosen ? " chosen" : ""}` },
      svg("rect", { class: "box", x: x0, y: y0, width: x1 - x0, height: y1 - y0, rx: 4 }),
      scene.axes && head.rotation && axes(head.rotation, [(x0 + x1) / 2, (y0 + y1) / 2], side),
      scene.points !== false && points(scene, head, view, side, chosen, taken),
      x1 > 0 && y1 > 0 && badge(badges[index]),
    );
  });
}

/** Above the box's corner, or as near to that as the picture allows. */
function badgeOf(number, box, view) {
  const [[x, y], [left, top]] = [view.toFrame(box), view.toFrame([0, 0])];
  return { number, x: Math.max(x, left, 0), y: Math.max(y - BADGE, top, 0), width: 12 + 8 * String(number).length };
}

const badge = ({ number, x, y, width }) =>
  svg(
    "g",
    { class: "number", transform: `translate(${x} ${y})` },
    svg("rect", { width, height: BADGE, rx: 4 }),
    svg("text", { x: width / 2, y: 14.5 }, number),
  );

function points({ names, skeleton, colours, lit }, head, view, side, chosen, taken) {
  const places = head.points.map((point) => point && view.toFrame(point));
  const present = places.flatMap((place, index) => (place ? [index] : []));
  const isHidden = (index) => head.points[index][2] < settings.visible;
  const tint = (index) => `color: ${colours?.[index] ?? colourOf(names[index])}`;
  const radius = Math.max(3, Math.min(side / 45, present.length > MOST_NAMED ? 3.5 : 5.5));

  const bone = ([a, b]) => {
    const [[x1, y1], [x2, y2]] = [places[a], places[b]];
    return svg("line", { class: `bone${isHidden(a) || isHidden(b) ? " unseen" : ""}`, x1, y1, x2, y2 });
  };
  const dot = (index) => {
    const [[x, y], own] = [places[index], head.own?.includes(index)];
    const traits = ["point", isHidden(index) && "unseen", own && "own", chosen && index === lit && "lit"];
    const style = tint(index);
    const shape = { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius, rx: own ? 1 : radius };
    return svg(
      "g",
      { class: traits.filter(Boolean).join(" "), "data-name": names[index], transform: `translate(${x} ${y})`, style },
      svg("circle", { class: "halo", r: radius + 6 }),
      svg("rect", shape),
    );
  };

  const hasRoom = (index) =>
    side >= NAMED_WIDTH * (chosen && !isHidden(index) ? 1 : 1.6) && present.length <= MOST_NAMED;
  const first = chosen && places[lit] ? [lit] : [];
  const named = [...new Set([...first, ...present.filter(hasRoom).sort((a, b) => isHidden(a) - isHidden(b))])];
  const wishes = named.map((index) => ({ index, text: spoken(names[index]), place: places[index] }));
  const label = ({ index, text, x, y }) =>
    svg("text", { class: `name${isHidden(index) ? " unseen" : ""}`, style: tint(index), x, y }, text);
  return [
    (skeleton ?? []).filter(([a, b]) => places[a] && places[b]).map(bone),
    present.map(dot),
    placeLabels(wishes, places.filter(Boolean), radius, view.frame, taken).map(label),
  ];
}

function axes(rotation, [x1, y1], side) {
  const tips = AXES.map(([colour, length], axis) => [...rotation.map((row) => row[axis] * length * side), colour]);
  return tips
    .sort((a, b) => b[2] - a[2])
    .map(([x, y, , colour]) => {
      const ends = { x1, y1, x2: x1 + x, y2: y1 + y };
      const tip = svg("circle", { cx: ends.x2, cy: ends.y2, r: 5 });
      return svg("g", { class: "axis", style: `color: ${colour}` }, svg("line", ends), svg("line", ends), tip);
    });
}
