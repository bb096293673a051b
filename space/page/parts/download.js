// Results as files. They are written from what the page holds, so no model runs for them.

import { urlOf } from "../data/files.js";
import { call } from "../data/server.js";
import { settings } from "../data/settings.js";
import { h } from "./dom.js";

export const formatChoice = () =>
  h(
    "select",
    { "aria-label": "Format" },
    Object.entries(settings.formats).map(([value, name]) => h("option", { value }, name)),
  );

export async function saveFile(file) {
  h("a", { href: await urlOf(file), download: file.name }).click();
}

/** With the points' `names` and any `skeleton`. `results` holds a `file`, its `frames` and any `error` for each item. */
export function saveResults(status, { names = [], skeleton }, results, form) {
  const described = results.map(({ file, frames = [], error }) => {
    return { name: file.name, frames, error, file: form !== "csv" && frames.length ? file : null };
  });
  return status.attempt("Writing the file…", async (options) => {
    await saveFile((await call("export_labels", { names, skeleton, results: described, form }, options)).file);
  });
}
