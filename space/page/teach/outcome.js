// What comes of a lesson: the fit and its report, and the downloads of the model, the labels and the results.

import { button, counted, fill, h, hint, row } from "../parts/dom.js";
import { formatChoice, saveFile, saveResults } from "../parts/download.js";
import { inUse, labelledHeads, namesOf, syllabus, teaching, viewOf } from "./lesson.js";
import { fittedModel } from "./steps.js";

export function createOutcome(work, status, onFit) {
  const fit = button("Fit and apply to all", onFit, { class: "primary" });
  const model = button("Download model", () => saveFile(fittedModel(work).file));
  const [format, report] = [formatChoice(), h("div", { class: "report" })];
  const [labels, results] = [button("My labels", saveLabels), button("All results", saveEverything)];
  const element = h(
    "div",
    { class: "outcome" },
    row(fit, model),
    report,
    hint("Download"),
    row(format, labels, results),
  );

  function save(photos, headsOf) {
    const framesOf = (photo) => (photo.error ? [] : [{ heads: headsOf(photo) }]);
    const rows = photos.map((photo) => ({ file: photo.file, error: photo.error, frames: framesOf(photo) }));
    saveResults(status, namesOf(work.data.lesson), rows, format.value);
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
    const { lesson, fitted, fitting } = work.data;
    const [taught, count] = [syllabus(lesson), lesson.photos.flatMap((photo) => labelledHeads(lesson, photo)).length];
    const isCurrent = Boolean(fittedModel(work)) && fitted.labels === JSON.stringify(taught);
    const lines = isCurrent ? fitted.report : [];
    [element.hidden, model.hidden] = [!lesson.photos.length, !isCurrent];
    [fit.disabled, labels.disabled] = [fitting || isCurrent || !taught.names.length, !count];
    fill(report, lines, () => lines.map((line) => hint(line)));
    if (element.hidden) return "";
    const tally = `${counted(lesson.photos.length, "photo")}, with your labels on ${counted(count, "head")}.`;
    if (!fittedModel(work)) return tally;
    return `${tally} ${isCurrent ? "The guesses are your model's." : "Fit again to use your changes."}`;
  }

  return { element, show };
}
