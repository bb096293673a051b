// Calls that outlast a lost connection and a restart. Files in the values are uploaded, and those in the answer kept.

import { database } from "./database.js";
import { blobOf, filesIn, keep } from "./files.js";
import { download, Lost, run, upload } from "./queue.js";
import { settings } from "./settings.js";

const PAUSES = [500, 1000, 2000, 4000]; // milliseconds
const RESENDS = 3;
const addresses = new Map(); // of kept files, on the server
const waiting = new Set(); // the calls that have lost their connection

export const connection = { onchange() {} };

export async function call(name, values, options = {}) {
  const self = {};
  const mark = (lost) => {
    waiting[lost ? "add" : "delete"](self);
    connection.onchange(waiting.size > 0);
  };
  for (let losses = 0, resends = 0; ;) {
    try {
      const sent = await withUploads(values, options.signal);
      const answer = await run(name, sent, { ...options, onContact: () => mark(false) });
      return await withDownloads(answer, options.signal);
    } catch (error) {
      mark(error instanceof Lost);
      if (error instanceof Lost) {
        await new Promise((resolve) => setTimeout(resolve, PAUSES[losses++] ?? PAUSES.at(-1)));
      } else if (error.title === settings.gone && resends++ < RESENDS) {
        for (const file of filesIn(values)) addresses.set(file.kept, null);
      } else throw error;
    }
  }
}

async function withUploads(values, signal) {
  for (const file of filesIn(values)) {
    if (!addresses.has(file.kept)) addresses.set(file.kept, await database.get("addresses", file.kept));
    if (!addresses.get(file.kept)) await remember(file, await upload(await blobOf(file), file.name, signal));
  }
  const addressed = (_, value) => (value?.kept ? { path: addresses.get(value.kept), name: value.name } : value);
  return JSON.parse(JSON.stringify(values, addressed));
}

async function withDownloads(value, signal) {
  if (value?.data) return keep(await (await fetch(value.data)).blob(), value.name);
  if (value?.offer) return remember(await keep(await download(value.offer, signal), value.name), value.offer);
  for (const [key, inner] of Object.entries(value)) {
    if (inner && typeof inner === "object") value[key] = await withDownloads(inner, signal);
  }
  signal?.throwIfAborted();
  return value;
}

async function remember(file, address) {
  addresses.set(file.kept, address);
  await database.put("addresses", file.kept, address);
  return file;
}
