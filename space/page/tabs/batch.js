// Many files: photos and videos to browse, the doubtful ones first, and to download in any format.

import * as items from "../data/items.js";
import { kept } from "../data/kept.js";
import { call } from "../data/server.js";
import { settings } from "../data/settings.js";
import { createChooser } from "../parts/chooser.js";
import { button, counted, h, hint, row } from "../parts/dom.js";
import { formatChoice, saveResults } from "../parts/download.js";
import { createInspector } from "../parts/inspector.js";
import { acceptDrops, filePicker } from "../parts/intake.js";
import { createLoop } from "../parts/loop.js";
import { createPlayer } from "../parts/player.js";
import { createPlot } from "../parts/plot.js";
import { createStrip } from "../parts/strip.js";

const [FAILED, NO_HEAD, WAITING] = [-2, -1, 2]; // in place of a file's sureness, which runs from 0 to 1

const headsIn = (result) => result?.frames.flatMap((frame) => frame.heads) ?? [];

// Or the head in hand would change whenever another grows larger.
const byTrack = (a, b) => (a.track ?? 0) - (b.track ?? 0);

export async function batchTab(toTeach) {
  const { files, megabytes, seconds, frames } = settings.limits;
  const limits = `Up to ${files} files of ${megabytes} MB each, with ${seconds} seconds or ${counted(frames, "frame")} of video in all.`;
  const work = await kept("batch", { items: [], model: null, chosen: null });
  const { status, edit, resume } = createLoop(work, nextStep, render);
  const chooser = createChooser("points", work, status, resume);
  const resultOf = (item) => items.resultOf(item, chooser.model());
  const errorOf = (item) => items.errorOf(item, resultOf(item));

  const empty = [h("strong", "Drop photos and videos"), hint(limits)];
  const inspector = createInspector({ empty, onBoxes, onChoose: showFrame });
  const player = createPlayer(inspector.picture.video, showFrame);
  const plot = createPlot(player.seek);
  const strip = createStrip((id) => edit({ chosen: id }));
  const caption = h("p", { class: "caption" });
  let current;

  const format = formatChoice();
  const download = button("Download", save, { class: "primary" });
  const teachOne = button("Send to Teach", () => sendToTeach([current]));
  const teachMany = button("Send doubtful photos", () => sendToTeach(doubtfulPhotos()));
  const remove = button("Remove", () => drop(work.data.items.filter((item) => item !== current)));
  const clear = button("Clear all", () => drop([]));
  const actions = h("div", { class: "actions" }, row(format, download), row(teachOne, teachMany));

  const take = (blobs) =>
    status.attempt("Adding the files…", async () => {
      const added = await items.moreItems(work.data.items, blobs);
      edit({ items: [...work.data.items, ...added] });
    });

  function drop(left) {
    status.abandon();
    edit({ items: left });
  }

  function onBoxes(boxes) {
    current.boxes = boxes;
    edit({ chosen: current.id });
  }

  function nextStep() {
    const [all, model] = [work.data.items, chooser.model()];
    const pending = all.filter((item) => items.isPending(item, model));
    const [some, done] = [pending.slice(0, settings.batch), `${all.length - pending.length} of ${all.length} done`];
    const closed = some.filter(items.isClosed);
    if (closed.length) return [`Opening files: ${done}…`, (options) => open(closed, options)];
    const photos = some.filter((item) => !item.video);
    const next = photos.length ? photos : some.slice(0, 1);
    if (next.length) return [`Finding heads: ${done}…`, (options) => items.findHeads(next, model, options)];
  }

  async function open(closed, options) {
    await items.openItems(closed, options, true);
    const total = { seconds: 0, frames: 0 };
    for (const item of work.data.items.filter((one) => one.video && !one.error)) {
      total.seconds += item.video.seconds;
      total.frames += item.video.frames.length;
      if (total.seconds > seconds || total.frames > frames) item.error = `it is past the limit. ${limits}`;
    }
  }

  /** That of its least sure head, by which the files are sorted. */
  function sureness(item) {
    if (errorOf(item)) return FAILED;
    if (!resultOf(item)) return WAITING;
    const heads = headsIn(resultOf(item));
    return heads.length ? heads.reduce((least, head) => Math.min(least, head.sureness), 1) : NO_HEAD;
  }

  const doubtfulPhotos = () =>
    work.data.items.filter((one) => !one.video && !errorOf(one) && sureness(one) < settings.doubtful);

  function noteOf(item) {
    const sure = sureness(item);
    if (sure === FAILED) return ["error", "bad"];
    if (sure === WAITING) return ["waiting"];
    if (sure < settings.doubtful) return [sure === NO_HEAD ? "no head" : "doubtful", "doubtful"];
    return [item.video ? "video" : counted(headsIn(resultOf(item)).length, "head"), "good"];
  }

  function sendToTeach(chosen) {
    const still = async (item, options) => {
      const { frame } = player.show(item);
      const { file } = await call("take_frame", { video: item.file, frame }, options);
      return { ...items.itemOf(file), origin: `${item.origin},${frame}` };
    };
    status.attempt("Sending to Teach…", async (options) => {
      toTeach(await Promise.all(chosen.map((item) => (item.video ? still(item, options) : item))), chooser.model());
    });
  }

  function save() {
    const results = work.data.items.map((item) => ({ error: item.error, ...resultOf(item), file: item.file }));
    saveResults(status, results.find((result) => result.names) ?? {}, results, format.value);
  }

  function showFrame() {
    const [result, { frame, time }] = [resultOf(current), player.show(current)];
    const heads = result?.frames.find((one) => (one.frame ?? 0) === frame)?.heads.toSorted(byTrack);
    inspector.show({ ...items.sceneOf(current), ...result, heads, frame, boxes: current?.boxes ?? [] });
    plot.show(current, result, inspector.chosenNumber(), time);
  }

  function render() {
    const all = work.data.items;
    const ranks = new Map(all.map((item) => [item, sureness(item)]));
    const sorted = all.toSorted((a, b) => ranks.get(a) - ranks.get(b));
    current = all.find((item) => item.id === work.data.chosen) ?? sorted.find((item) => item.size) ?? sorted[0];
    chooser.render();
    strip.show(sorted, current, noteOf);
    showFrame();
    caption.textContent = errorOf(current) ?? current?.file.name ?? "";
    caption.classList.toggle("bad", Boolean(errorOf(current)));
    actions.hidden = remove.hidden = clear.hidden = !current;
    download.disabled = all.some((item) => ranks.get(item) === WAITING);
    teachOne.disabled = !current?.size;
    teachMany.disabled = !doubtfulPhotos().length;
    status.say(all.length ? tally(all) : "");
  }

  function tally(all) {
    const pictures = all.flatMap((item) => resultOf(item)?.frames ?? []);
    const found = `Found ${counted(headsIn({ frames: pictures }).length, "head")} in ${counted(pictures.length, "picture")}.`;
    const failed = all.filter(errorOf).length;
    return `${found}${failed ? ` ${counted(failed, "file")} had an error.` : ""} Doubtful ones come first.`;
  }

  const sources = row(filePicker("Add files", take, { multiple: true, primary: true }), remove, clear);
  const main = h("div", inspector.picture.element, player.element, strip.element);
  const side = h("aside", status.element, actions, caption, plot.element, inspector.tables);
  const element = h(
    "div",
    h("div", { class: "bar" }, sources, chooser.element),
    h("div", { class: "bench" }, main, side),
  );
  return { element: acceptDrops(element, take), resume };
}
