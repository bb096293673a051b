// What Teach asks of the server: to open photos, to guess, and to fit.

import { isClosed, openItems } from "../data/items.js";
import { addModel, modelsFor, sent } from "../data/models.js";
import { call } from "../data/server.js";
import { settings } from "../data/settings.js";
import { counted } from "../parts/dom.js";
import { syllabus, takeGuesses, unguessed } from "./lesson.js";

const AHEAD = 4; // photos that get guesses before they are visited

export const fittedModel = (work) => modelsFor("points").find((model) => model.id === work.data.fitted?.id);

/** What a model was taught, to tell whether it is out of date. The lines change with each model's guesses. */
export const digestOf = ({ names, photos }) => JSON.stringify([names, photos]);

export function nextStep(work, base, current) {
  const { lesson, fitting, everywhere } = work.data;
  const model = fittedModel(work) ?? base;
  const start = Math.max(0, lesson.photos.indexOf(current));
  const photos = [...lesson.photos.slice(start), ...lesson.photos.slice(0, start)];
  const lacks = (photo) => photo.size && !photo.error && unguessed(photo, model.id)?.length !== 0;
  const closed = photos.filter(isClosed).slice(0, settings.batch);
  // Guessing at every photo would spend a visitor's GPU allowance on a model that is about to be replaced.
  const soon = photos.slice(0, 2).some(lacks) ? photos.slice(0, AHEAD) : [];
  const waiting = (everywhere ? photos : soon).filter(lacks);
  if (fitting) return ["Fitting to your labels…", (options) => fit(work, base, options)];
  if (waiting.length) {
    const title = `Guessing: ${counted(waiting.length, "photo")} to go…`;
    return [title, (options) => guess(work, waiting.slice(0, settings.batch), model, options)];
  }
  if (closed.length) return ["Opening the photos…", (options) => openItems(closed, options)];
  work.data.everywhere = false;
}

async function guess(work, photos, model, options) {
  const searches = photos.map((photo) => {
    const heads = unguessed(photo, model.id);
    return { file: photo.file, boxes: heads?.map(({ box }) => [0, box]) ?? [], only_boxes: Boolean(heads) };
  });
  const { results } = await call("find_heads", { model: sent(model), searches }, options);
  const { lesson } = work.data; // as it is now, after any edits and undos
  for (const [index, result] of results.entries()) {
    const photo = lesson.photos.find(({ id }) => id === photos[index].id);
    if (!photo) continue;
    takeGuesses(lesson, photo, result, model.id, !searches[index].only_boxes);
    if (result.error) for (const head of photo.heads) head.guessedBy = model.id;
  }
}

async function fit(work, base, options) {
  const labels = syllabus(work.data.lesson);
  try {
    const { report, ...model } = await call("fit_model", { model: sent(base), ...labels }, options);
    const heads = labels.photos.flatMap((photo) => photo.heads).filter((head) => head.points.some(Boolean));
    const time = new Date().toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    const id = addModel(model, `Taught on ${counted(heads.length, "head")}, ${time}`);
    for (const doubt of report?.doubts ?? []) doubt.file = labels.photos[doubt.photo].file;
    Object.assign(work.data, { fitted: { id, report, labels: digestOf(labels) }, everywhere: true });
  } finally {
    work.data.fitting = false;
  }
}
