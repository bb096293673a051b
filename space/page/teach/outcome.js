// What comes of a lesson: the fit and its report, and the downloads of the model, the labels and the results.

import { button, counted, fill, h, hint, row } from "../parts/dom.js";
import { formatChoice, saveFile, saveResults } from "../parts/download.js";
import { inUse, labelledHeads, schemeOf, syllabus, teaching, viewOf } from "./lesson.js";
import { reportOf } from "./report.js";
import { digestOf, fittedModel } from "./steps.js";

export function createOutcome(work, status, edit) {
  const fit = button("Fit and apply to all", () => edit({ fitting: true }), { class: "primary" });
  const model = button("Download model", () => saveFile(fittedModel(work).file));
  const [format, report] = [formatChoice(), h("div", { class: "report" })];
  const [labels, results] = [button("My labels", saveLabels), button("All results", saveEverything)];
  const fitting = h("div", row(fit, model), report);
  const downloads = h("div", { class: "downloads" }, hint("Download"), row(format, labels, results));
  const visit = ({ kept }) => edit({ chosen: work.data.lesson.photos.find(({ file }) => file.kept === kept)?.id });

  function save(photos, headsOf) {
    const framesOf = (photo) => (photo.error ? [] : [{ heads: headsOf(photo) }]);
    const rows = photos.map((photo) => ({ file: photo.file, error: photo.error, frames: framesOf(photo) }));
    saveResults(status, schemeOf(work.data.lesson), rows, format.value);
  }

  function saveLabels() {
    const { lesson } = work.data;
    save(teaching(lesson), (photo) => labelledHeads(lesson, photo).map((head) => viewOf(head, inUse(lesson), true)));
  }

  async function saveEverything() {
    work.data.everywhere = true;
    if (!(await status.go())) return;
    const { lesson } = work.data;
    save(lesson.photos, (photo) => photo.heads.map((head) => viewOf(head, inUse(lesson))));
  }

  /** Returns how far the lesson has come, in words. */
  function show() {
    const { lesson, fitted } = work.data;
    const [taught, count] = [syllabus(lesson), lesson.photos.flatMap((photo) => labelledHeads(lesson, photo)).length];
    const isCurrent = Boolean(fittedModel(work)) && fitted.labels === digestOf(taught);
    [fit.hidden, model.hidden] = [isCurrent, !isCurrent];
    [fit.disabled, labels.disabled] = [work.data.fitting || !taught.names.length, !count];
    fill(report, fitted?.id ?? null, () => fitted?.report && reportOf(fitted.report, visit));
    fitting.hidden = downloads.hidden = !lesson.photos.length;
    if (!lesson.photos.length) return "";
    const tally = `${counted(lesson.photos.length, "photo")}, with your labels on ${counted(count, "head")}.`;
    if (!fittedModel(work)) return tally;
    return `${tally} ${isCurrent ? "The guesses are your model's." : "Fit again to use your changes."}`;
  }

  return { fitting, downloads, show };
}
