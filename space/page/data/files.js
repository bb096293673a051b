// The visitor's files. Work refers to one as { kept: its id, name }, and its bytes are stored once.

import { database } from "./database.js";
import { newId } from "./settings.js";

const GRACE = 60_000; // milliseconds in which another window may yet refer to a new file
const blobs = new Map();
const urls = new Map();

export async function keep(blob, name = blob.name) {
  const id = newId();
  blobs.set(id, blob);
  await database.put("files", id, { blob, time: Date.now() });
  // The stored copy stays readable when the original is moved or changed.
  blobs.set(id, (await database.get("files", id))?.blob ?? blob);
  return { kept: id, name };
}

export async function blobOf(file) {
  const blob = blobs.get(file.kept) ?? (await database.get("files", file.kept))?.blob;
  if (!blob) throw new Error(`${file.name} is no longer in this browser; add it again.`);
  return blob;
}

export function urlOf(file) {
  if (!urls.has(file.kept)) urls.set(file.kept, blobOf(file).then(URL.createObjectURL));
  return urls.get(file.kept);
}

export function filesIn(value) {
  if (!value || typeof value !== "object") return [];
  return value.kept ? [value] : Object.values(value).flatMap(filesIn);
}

/** Delete the files that no work refers to. */
export async function sweep() {
  const work = await database.values("work");
  const used = new Set(filesIn(work).map((file) => file.kept));
  for (const id of (work && (await database.keys("files"))) ?? []) {
    if (used.has(id) || Date.now() - (await database.get("files", id))?.time < GRACE) continue;
    await Promise.all([database.remove("files", id), database.remove("addresses", id)]);
  }
}
