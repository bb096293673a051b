// One head's yaw, pitch and roll through a video.

import { fill, h, hint, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [340, 170, 36, 8, 20];
const ANGLES = { yaw: "#2563eb", pitch: "#db2777", roll: "#d97706" };

export function createPlot(onSeek) {
  const element = h("figure", { class: "plot" });
  const cursor = svg("line", { class: "cursor", y1: TOP, y2: HEIGHT - BOTTOM });

  function show(item, result, track, time) {
    element.hidden = !(item?.video && result);
    if (element.hidden) return;
    const { frames, times } = item.video;
    const end = times.at(-1) || 1;
    const x = (seconds) => LEFT + (seconds / end) * (WIDTH - LEFT - 2);
    fill(element, [item.id, result.key, track], () => {
      const byFrame = new Map(result.frames.map(({ frame, heads }) => [frame, heads]));
      const series = frames.map((frame) => byFrame.get(frame)?.find((head) => head.track === track)?.angles);
      return series.some(Boolean) ? chart(series, times, x, track) : hint("No angles to plot for this head.");
    });
    for (const side of ["x1", "x2"]) cursor.setAttribute(side, x(time));
  }

  function chart(series, times, x, track) {
    const most = 30 * Math.ceil(Math.max(1, ...series.flatMap((angles) => angles?.map(Math.abs) ?? [])) / 30);
    const y = (degrees) => TOP + ((most - degrees) / (2 * most)) * (HEIGHT - TOP - BOTTOM);
    const step = (angles, at, axis) => `${series[at - 1] ? "L" : "M"}${x(times[at])} ${y(angles[axis])}h0`;
    const line = (axis) => series.map((angles, at) => (angles ? step(angles, at, axis) : "")).join("");
    const onclick = ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      const place = ((clientX - left) / width) * WIDTH;
      onSeek(times.findLast((time) => x(time) <= place) ?? 0);
    };
    const drawing = svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Angles over time", onclick },
      [-most, 0, most].map((level) => [
        svg("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
        svg("text", { x: LEFT - 4, y: y(level) + 4, "text-anchor": "end" }, `${level}°`),
      ]),
      svg("text", { x: LEFT, y: HEIGHT - 4 }, "0 s"),
      svg("text", { x: WIDTH, y: HEIGHT - 4, "text-anchor": "end" }, `${times.at(-1).toFixed(1)} s`),
      Object.values(ANGLES).map((stroke, axis) => svg("path", { d: line(axis), stroke })),
      cursor,
    );
    const key = Object.entries(ANGLES).map(([name, colour]) => h("b", { style: `color: ${colour}` }, name));
    return [h("figcaption", `Head ${track}`, key), drawing];
  }

  return { element, show };
}
