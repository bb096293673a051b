// The choice of a model, in words, and the way in for a visitor's own.

import { keep } from "../data/files.js";
import { addModel, modelOf, modelsFor, onModels, removeModel } from "../data/models.js";
import { call } from "../data/server.js";
import { button, fill, h, hint, row } from "./dom.js";
import { saveFile } from "./download.js";
import { filePicker } from "./intake.js";

const ADD = "add";
const CANNOT = { points: "give points", angles: "give angles", transfer: "transfer points", fit: "be taught" };

/** Keeps its choice as `work.data.model`. */
export function createChooser(task, work, status, onChange, label = "Model") {
  const model = () => modelOf(task, work.data.model);
  const onchange = () => (select.value === ADD ? openForm() : choose(select.value));
  const select = h("select", { "aria-label": label, onchange });
  const suits = hint();
  const hubId = h("input", { placeholder: "user/name on the Hub", "aria-label": "Hub id", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    load(hubId.value, async () => ({ hub_id: hubId.value }));
  };
  const zip = filePicker("Choose its zip", ([file]) => load(file.name, async () => ({ archive: await keep(file) })));
  const form = h("form", { hidden: true, onsubmit }, row(zip, hubId, h("button", "Load")));

  function openForm() {
    form.hidden = false;
    select.value = model().id;
  }

  function choose(id) {
    work.data.model = id;
    form.hidden = true;
    status.abandon();
    onChange();
  }

  const load = (title, source) =>
    status.attempt("Loading your model…", async (options) => {
      const values = await source();
      const added = await call("add_model", values, options);
      if (!added.can.includes(task)) throw new Error(`This model cannot ${CANNOT[task]}.`);
      choose(addModel({ ...added, file: added.file ?? values.archive }, title));
    });

  function forget() {
    if (!confirm("Remove this model from the browser? Download it first to keep it.")) return;
    removeModel(model().id);
    choose(null);
  }

  function render() {
    const [models, chosen] = [modelsFor(task), model()];
    const options = (group) => group.map(({ id, title }) => h("option", { value: id }, title));
    fill(select, models, () => [
      [...Map.groupBy(models, ({ group }) => group)].map(([label, group]) => h("optgroup", { label }, options(group))),
      h("option", { value: ADD }, "Load your own model…"),
    ]);
    select.value = chosen.id;
    const link = (title, action) => chosen.file && button(title, action, { class: "link" });
    fill(suits, chosen, () => [chosen.suits, link("Download", () => saveFile(chosen.file)), link("Remove", forget)]);
  }

  onModels(render);
  return { element: h("div", { class: "chooser" }, h("label", label, select), suits, form), model, render };
}
