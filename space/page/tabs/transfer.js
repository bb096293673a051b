// Transfer: points on one face, and the same places on another.

import { errorOf, isClosed, itemFrom, openItems, sceneOf, searchOf } from "../data/items.js";
import { kept } from "../data/kept.js";
import { sent } from "../data/models.js";
import { call } from "../data/server.js";
import { settings } from "../data/settings.js";
import { createChooser } from "../parts/chooser.js";
import { button, fill, h, row } from "../parts/dom.js";
import { saveResults } from "../parts/download.js";
import { acceptDrops, example, filePicker } from "../parts/intake.js";
import { createLoop } from "../parts/loop.js";
import { coordinates, liveRow, pointName, table } from "../parts/tables.js";
import { createPicture } from "../picture/picture.js";

const SIDES = { source: "Click points on this face", target: "to find them on this one" };
const PICKERS = { source: "First photo…", target: "Second photo…" };
const VIEWS = { heat: "Likeness to the chosen point", parts: "Face parts", colours: "Embedding" };
const PROMPT = "Click a point on the first face, such as an eye. Drag it to move it.";

const colourAt = (number) => `hsl(${(48 + 137.5 * number) % 360} 95% 60%)`;

export async function transferTab() {
  // A point is { number, at: [x, y] }. The answer counts for the photos and model in its `pair`.
  const work = await kept("transfer", { source: null, target: null, points: [], answer: null, model: null });
  const { status, edit, resume } = createLoop(work, nextStep, render);
  const chooser = createChooser("transfer", work, status, resume);
  const [list, views] = [h("div", { class: "tables" }), h("div", { class: "views" })];
  const download = button("Download CSV", save);
  let chosen = null; // a point's index
  let targetHead = 0;

  const pictures = {
    source: pictureOf("source", { onTap: tapSource, onMove: ({ point }, at) => place(point, at) }),
    target: pictureOf("target", { onTap: (_, hit) => choose(hit?.point, hit?.head) }),
  };

  function pictureOf(side, handlers) {
    const onBox = (box) => edit({ [side]: { ...work.data[side], boxes: [...work.data[side].boxes, [0, box]] } });
    return createPicture({ empty: h("strong", "Drop a photo"), onBox, ...handlers });
  }

  function pane(side) {
    const take = async ([blob]) => replace({ [side]: await itemFrom(blob), ...(side === "source" && { points: [] }) });
    const top = row(h("h2", SIDES[side]), filePicker(PICKERS[side], take));
    return acceptDrops(h("div", { class: `pane ${side}` }, top, pictures[side].element), take);
  }

  function tapSource(at, hit) {
    const { points } = work.data;
    if (!at || hit?.point != null) choose(hit?.point);
    else if (points.length < settings.limits.names) place(points.length, at);
  }

  function place(index, at) {
    const { points } = work.data;
    points[index] = { number: points[index]?.number ?? (points.at(-1)?.number ?? -1) + 1, at };
    choose(index);
  }

  function remove(index) {
    chosen = null;
    edit({ points: work.data.points.toSpliced(index, 1) });
  }

  function choose(point = null, head = targetHead) {
    [chosen, targetHead] = [point, head];
    resume();
  }

  const pair = () =>
    JSON.stringify([chooser.model().id, ...Object.keys(SIDES).map((side) => searchOf(work.data[side]))]);
  const question = () => ({ points: work.data.points.map(({ at }) => at), shown: chosen ?? -1 });
  const isReady = () => work.data.source?.size && work.data.target?.size;
  const answer = () => (isReady() && work.data.answer?.pair === pair() ? work.data.answer : undefined);
  const isAnswered = () => JSON.stringify(answer()?.question) === JSON.stringify(question());

  function nextStep() {
    const { source, target } = work.data;
    if (!source || !target) return ["Fetching the examples…", fetchExamples];
    const closed = [source, target].filter(isClosed);
    if (closed.length) return ["Opening the photos…", (options) => openItems(closed, options)];
    if (isReady() && !isAnswered()) return [answer() ? "Matching…" : "Finding heads…", match];
  }

  async function fetchExamples() {
    const [source, target] = await Promise.all(settings.examples.map(async (name) => itemFrom(await example(name))));
    work.data.source ??= source;
    work.data.target ??= target;
  }

  async function match(options) {
    const asked = { pair: pair(), question: question() };
    const photos = { source: searchOf(work.data.source), target: searchOf(work.data.target) };
    const found = await call("match_points", { model: sent(chooser.model()), ...photos, ...asked.question }, options);
    work.data.answer = { ...found, ...asked };
  }

  /** A side's heads, each with those of today's points that the answer has. */
  function headsOf(side) {
    const asked = answer()?.question.points.map(String) ?? [];
    const places = work.data.points.map(({ at }) => asked.indexOf(String(at)));
    return (answer()?.[side] ?? []).map((head) => ({ ...head, points: places.map((at) => head.points[at] ?? null) }));
  }

  const names = () => work.data.points.map(({ number }) => `p${number}`);

  function save() {
    const own = (head) => ({ ...head, own: head.points.flatMap((point, index) => (point ? [index] : [])) });
    const heads = { source: headsOf("source").map(own), target: headsOf("target") };
    const results = Object.keys(SIDES).map((side) => ({
      file: work.data[side].file,
      frames: [{ heads: heads[side] }],
    }));
    saveResults(status, { names: names() }, results, "csv");
  }

  function pointRow({ number, at }, index) {
    const found = headsOf("target")[targetHead]?.points[index];
    const onHead = headsOf("source").some((head) => head.points[index]);
    const why = isAnswered() ? (onHead ? "no match in the photo" : "not in a head's box") : "…";
    const match = found ? [coordinates(found).join(", "), found[2].toFixed(2)] : [why, ""];
    const cross = button("×", () => remove(index), { class: "cross", "aria-label": `Remove p${number}` });
    const cells = [pointName(`p${number}`, colourAt(number)), coordinates(at).join(", "), ...match, cross];
    const light = (on) => Object.values(pictures).map((picture) => picture.light(on ? index : null));
    return liveRow(`point-${number}`, cells, { chosen: index === chosen, choose: () => choose(index), light });
  }

  function render() {
    const { source, target, points } = work.data;
    const [here, there] = [headsOf("source"), headsOf("target")];
    targetHead = Math.max(0, Math.min(targetHead, there.length - 1));
    const shared = { names: names(), colours: points.map(({ number }) => colourAt(number)), lit: chosen };
    // The clicks belong to the photo, so they are drawn at once and whatever the server says.
    const clicks = { points: points.map(({ at }) => [...at, 1]), own: [...points.keys()] };
    const heads = [...here.map((head) => ({ ...head, points: [] })), clicks];
    chooser.render();
    pictures.source.show({ ...sceneOf(source), ...shared, heads, chosen: here.length });
    pictures.target.show({ ...sceneOf(target), ...shared, heads: there, chosen: targetHead });
    const titles = [
      "Point",
      "First photo",
      there.length > 1 ? `Head ${targetHead}` : "Second photo",
      "Score",
      "Remove",
    ];
    fill(list, [points, there, chosen, targetHead, isAnswered()], () => {
      return points.length > 0 && table("points", titles, points.map(pointRow));
    });
    const figure = ([name, src]) => h("figure", h("img", { src, alt: "" }), h("figcaption", VIEWS[name]));
    fill(views, [answer()?.pair, answer()?.question], () => Object.entries(answer()?.views ?? {}).map(figure));
    download.disabled = !points.length || !isAnswered();
    const error = errorOf(source) ?? errorOf(target);
    const headless = answer() && !(here.length && there.length) && (here.length ? "second" : "first");
    const advice = headless ? `No head found in the ${headless} photo. You can box one by hand.` : PROMPT;
    status.say(error ?? advice, Boolean(error));
  }

  function replace(changes) {
    chosen = null;
    status.abandon();
    edit(changes);
  }

  const swap = () => replace({ source: work.data.target, target: work.data.source, points: [] });
  const tools = row(
    button("Swap photos", swap),
    button("Clear points", () => replace({ points: [] })),
    download,
  );
  const onkeydown = ({ key, target }) => {
    if (["Delete", "Backspace"].includes(key) && chosen != null && !target.matches("input")) remove(chosen);
  };
  const element = h(
    "div",
    { onkeydown },
    h("div", { class: "pair" }, Object.keys(SIDES).map(pane)),
    h("div", { class: "pair after" }, h("aside", status.element, list, tools), h("aside", chooser.element, views)),
  );
  return { element, resume };
}
