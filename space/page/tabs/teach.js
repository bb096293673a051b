// Teach: correct a model's guesses on a few heads, fit it to them, and apply it to all the photos.

import { keep } from "../data/files.js";
import { checkCount, errorOf, itemOf, moreItems, resultOf } from "../data/items.js";
import { kept } from "../data/kept.js";
import { call } from "../data/server.js";
import { settings } from "../data/settings.js";
import { createChooser } from "../parts/chooser.js";
import { button, h, hint, row } from "../parts/dom.js";
import { acceptDrops, filePicker } from "../parts/intake.js";
import { createLoop } from "../parts/loop.js";
import { createStrip } from "../parts/strip.js";
import { createEditor } from "../teach/editor.js";
import { createHistory } from "../teach/history.js";
import * as lessons from "../teach/lesson.js";
import { createNames } from "../teach/names.js";
import { createOutcome } from "../teach/outcome.js";
import { nextStep } from "../teach/steps.js";

export async function teachTab() {
  const work = await kept("teach", { lesson: lessons.blankLesson(), chosen: null, model: null, fitted: null });
  const history = createHistory(work);
  const lesson = () => work.data.lesson;
  const photo = () => lesson().photos.find(({ id }) => id === work.data.chosen) ?? lesson().photos[0];
  const { status, edit: set, resume } = createLoop(work, () => nextStep(work, chooser.model(), photo()), render);
  const chooser = createChooser("fit", work, status, startAnew, "Start from");

  const { files, megabytes } = settings.limits;
  const empty = [
    h("strong", "Drop photos of your animal"),
    hint("Name your points, and correct the model's guesses on five to ten heads. It then labels the rest."),
    hint(`Up to ${files} photos of ${megabytes} MB each. This browser keeps your work.`),
  ];
  const editor = createEditor({ empty, current: () => ({ lesson: lesson(), photo: photo() }), change });
  const names = createNames(change);
  const strip = createStrip((chosen) => set({ chosen }));

  const [undo, redo] = [button("Undo", () => travel(history.undo)), button("Redo", () => travel(history.redo))];
  const next = button("Next photo", () => turn(1));
  const remove = button("Remove photo", removePhoto, { class: "link" });
  const restart = button("Start over", startOver, { class: "link" });
  const outcome = createOutcome(work, status, set);

  /** An edit that can be undone. Says whether it was possible. */
  function change(edit) {
    try {
      history.record(edit);
    } catch (error) {
      render();
      status.attempt("", () => Promise.reject(error));
      return false;
    }
    resume();
    return true;
  }

  function startAnew() {
    work.data.fitted = null;
    change((edited) => lessons.startFrom(edited, chooser.model().names));
  }

  function travel(step) {
    step();
    resume();
  }

  function turn(by) {
    const { photos } = lesson();
    set({ chosen: photos.at((photos.indexOf(photo()) + by) % photos.length)?.id });
  }

  function removePhoto() {
    const index = lesson().photos.indexOf(photo());
    change(({ photos }) => {
      photos.splice(index, 1);
      work.data.chosen = (photos[index] ?? photos.at(-1))?.id;
    });
  }

  function startOver() {
    if (!confirm("Remove all these photos, names and labels? Download your labels first to keep them.")) return;
    status.abandon();
    work.data.fitted = null;
    change((old) => Object.assign(old, lessons.blankLesson()));
  }

  const asPhoto = ({ result: _, ...item }) => ({ ...structuredClone(item), heads: [] });

  const take = (blobs) =>
    status.attempt("Adding the photos…", async () => {
      const added = await moreItems(lesson().photos, blobs);
      change(({ photos }) => photos.push(...added.map(asPhoto)));
    });

  /** Photos from another tab, with what its model found in them. One that is here already keeps its labels. */
  function receive(items, finder) {
    if (!lesson().photos.length && finder.can.includes("fit"))
      Object.assign(work.data, { model: finder.id, fitted: null });
    change((edited) => {
      const twin = (item) => edited.photos.find(({ id, origin }) => id === item.id || origin === item.origin);
      for (const item of items.filter((one) => !twin(one))) {
        const [added, result] = [asPhoto(item), resultOf(item, finder)];
        checkCount(edited.photos.push(added));
        if (result) lessons.takeGuesses(edited, added, result, finder.id, true);
        added.edited = item.boxes.length > 0;
      }
      work.data.chosen = twin(items[0]).id;
    });
  }

  const loadLabels = (blobs) =>
    status.attempt("Reading the labels…", async (options) => {
      const photos = lesson().photos.filter((one) => !one.error);
      const values = {
        labels: await Promise.all(blobs.map((blob) => keep(blob))),
        photos: photos.map(({ file }) => file),
      };
      const { pictures } = await call("import_labels", values, options);
      change((edited) => {
        for (const picture of pictures) {
          if (picture.file) checkCount(edited.photos.push(asPhoto(itemOf(picture.file))));
          const id = picture.file ? edited.photos.at(-1).id : photos[picture.photo].id;
          const labelled = edited.photos.find((one) => one.id === id);
          if (labelled) lessons.takeLabels(edited, labelled, picture.names, picture.heads);
        }
      });
    });

  function noteOf(one) {
    if (one.error) return ["error", "bad"];
    if (lessons.labelledHeads(lesson(), one).length) return ["yours", "good"];
    if (one.heads.length) return ["guess"];
    return one.edited || one.searchedBy ? ["no head", "doubtful"] : [""];
  }

  function render() {
    const { photos } = lesson();
    chooser.render();
    editor.show();
    names.show(lesson());
    strip.show(photos, photo(), noteOf);
    [undo.disabled, redo.disabled, next.disabled] = [!history.canUndo(), !history.canRedo(), photos.length < 2];
    remove.hidden = restart.hidden = !photos.length;
    const summary = outcome.show();
    status.say(errorOf(photo()) ?? summary, Boolean(errorOf(photo())));
  }

  function onkeydown(event) {
    const commands = { z: event.shiftKey ? history.redo : history.undo, y: history.redo };
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key; // whatever Caps Lock says
    const command = commands[key];
    const keys = { ...editor.keys, PageDown: () => turn(1), PageUp: () => turn(-1) };
    const action = event.ctrlKey || event.metaKey ? command && (() => travel(command)) : keys[key];
    if (!action || !element.offsetParent || event.target.matches("input:not([type=checkbox]), select")) return;
    event.preventDefault();
    action();
  }

  work.onreplace = () => {
    history.forget();
    render();
  };
  document.addEventListener("keydown", onkeydown);
  const pickers = [
    filePicker("Add photos", take, { multiple: true, primary: true }),
    filePicker("Load labels", loadLabels, { multiple: true }),
  ];
  const under = h("div", { class: "under" }, editor.prompt, row(undo, redo, next));
  const main = h("div", editor.picture, under, strip.element);
  const side = h(
    "aside",
    status.element,
    outcome.fitting,
    editor.panel,
    names.element,
    outcome.downloads,
    row(remove, restart),
  );
  const bar = h("div", { class: "bar" }, row(pickers), chooser.element);
  const element = h("div", bar, h("div", { class: "bench" }, main, side));
  return { element: acceptDrops(element, take), resume, receive };
}
