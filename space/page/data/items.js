// A photo or video in a tab, and the steps from its file to its heads.
//
// An item has a `file` and the `boxes` drawn on it. It gains a `size`, `thumbnail`, `preview` and any `video`, or an
// `error`; and then a `result`, which counts only for the model and boxes that it was made with.

import { keep } from "./files.js";
import { sent } from "./models.js";
import { call } from "./server.js";
import { newId, settings } from "./settings.js";

export const itemOf = (file) => ({ id: newId(), file, boxes: [] });

/** Tells a file that is added again. */
const originOf = (blob) => [blob.name, blob.size, blob.lastModified].join();

export async function itemFrom(blob) {
  const origin = originOf(blob);
  const { megabytes } = settings.limits;
  if (blob.size <= megabytes * 2 ** 20) return { ...itemOf(await keep(blob)), origin };
  return { ...itemOf({ name: blob.name }), origin, error: `it is larger than ${megabytes} MB` };
}

/** Items for those of `blobs` that are not among `items` yet. */
export async function moreItems(items, blobs) {
  const known = new Set(items.map((item) => item.origin));
  const fresh = blobs.filter((blob) => !known.has(originOf(blob)));
  checkCount(items.length + fresh.length);
  return Promise.all(fresh.map(itemFrom));
}

export function checkCount(count) {
  const { files } = settings.limits;
  if (count > files) throw new Error(`This page takes up to ${files} files. For more, use the command: zoo annotate.`);
}

export const isClosed = (item) => !item.size && !item.error;

export async function openItems(items, options, videos = false) {
  const { opened } = await call("open_files", { files: items.map((item) => item.file), videos }, options);
  return items.map((item, index) => Object.assign(item, opened[index]));
}

const keyOf = (item, model) => JSON.stringify([model.id, item.boxes]);

export const resultOf = (item, model) => (item?.result?.key === keyOf(item ?? {}, model) ? item.result : undefined);

export const isPending = (item, model) => !item.error && !resultOf(item, model);

export const searchOf = (item) => ({ file: item.file, boxes: item.boxes, video: Boolean(item.video) });

export async function findHeads(items, model, options) {
  const keys = items.map((item) => keyOf(item, model));
  const { results } = await call("find_heads", { model: sent(model), searches: items.map(searchOf) }, options);
  return items.map((item, index) => Object.assign(item, { result: { ...results[index], key: keys[index] } }));
}

export const errorOf = (item, result) => {
  const error = item?.error ?? result?.error;
  return error && `${item.file.name}: ${error}`;
};

/** What the picture component needs of an item. */
export const sceneOf = (item) =>
  item?.size ? { file: item.preview ?? item.file, size: item.size, video: item.video } : {};
