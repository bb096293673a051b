// Annotate and Head pose: one photo, with its points or its angles.

import { errorOf, findHeads, isClosed, isPending, itemFrom, openItems, resultOf, sceneOf } from "../data/items.js";
import { kept } from "../data/kept.js";
import { settings } from "../data/settings.js";
import { createChooser } from "../parts/chooser.js";
import { button, counted, h, hint, row } from "../parts/dom.js";
import { saveResults } from "../parts/download.js";
import { createInspector } from "../parts/inspector.js";
import { acceptDrops, cameraButton, exampleButtons, filePicker } from "../parts/intake.js";
import { createLoop } from "../parts/loop.js";

const POINTS = "Left and right are the subject's. A dashed ring is a point that cannot be seen.";
const ANGLES =
  "Blue is where the head faces, green is up, and red is the subject's left. Positive yaw turns the nose to the " +
  "image's left, positive pitch looks up, and positive roll is clockwise. A question mark follows unsure angles.";

export const annotateTab = (toTeach) => photoTab("annotate", "points", POINTS, toTeach);

export const poseTab = () => photoTab("pose", "angles", ANGLES);

async function photoTab(name, task, legend, toTeach) {
  const work = await kept(name, { item: null, model: null });
  const { status, resume } = createLoop(work, nextStep, render);
  const chooser = createChooser(task, work, status, resume);
  const result = () => resultOf(work.data.item, chooser.model());

  const invitation = h(
    "strong",
    `Drop a photo of a person or an animal, for its ${task === "angles" ? "head angles" : "landmarks"}`,
  );
  const formats = hint(`JPEG, PNG, HEIC and more, up to ${settings.limits.megabytes} MB. Or try an example:`);
  const empty = [invitation, formats, row(exampleButtons(take, status))];
  const inspector = createInspector({ empty, anglesOnly: task === "angles", onBoxes });

  const save = (form) => saveResults(status, result(), [{ ...result(), file: work.data.item.file }], form);
  const downloads = [button("Download CSV", () => save("csv")), button("Save picture", () => save("picture"))];
  const teach = toTeach && button("Correct in Teach", () => toTeach([work.data.item], chooser.model()));
  const actions = h("div", row(downloads, teach), hint(legend));

  async function take([blob]) {
    work.data.item = await itemFrom(blob);
    status.abandon();
    resume();
  }

  function onBoxes(boxes) {
    work.data.item.boxes = boxes;
    resume();
  }

  function nextStep() {
    const [{ item }, model] = [work.data, chooser.model()];
    if (item && isClosed(item)) return ["Opening the photo…", (options) => openItems([item], options)];
    if (item && isPending(item, model)) return ["Finding heads…", (options) => findHeads([item], model, options)];
  }

  function render() {
    const [{ item }, found] = [work.data, result()];
    const [heads, error] = [found?.frames[0]?.heads, errorOf(item, found)];
    chooser.render();
    inspector.show({ ...sceneOf(item), ...found, heads, boxes: item?.boxes ?? [] });
    actions.hidden = !heads;
    sources.classList.toggle("first", !item?.size);
    const tally = heads?.length ? `Found ${counted(heads.length, "head")}.` : "No head found. You can box one by hand.";
    status.say(error ?? (heads ? tally : ""), Boolean(error));
  }

  const others = h("span", { class: "others" }, exampleButtons(take, status));
  const sources = row(filePicker("Choose a photo", take, { primary: true }), cameraButton(take, status), others);
  const side = h("aside", status.element, inspector.tables, actions);
  const bar = h("div", { class: "bar" }, sources, chooser.element);
  const element = h("div", bar, h("div", { class: "bench" }, inspector.picture.element, side));
  return { element: acceptDrops(element, take), resume };
}
