// The models on offer: the shipped ones, and the visitor's own, whose zips this browser keeps.

import { kept } from "./kept.js";
import { settings } from "./settings.js";

const listeners = [];
let own;

export async function loadModels() {
  own = await kept("models", { list: [] });
  own.onreplace = () => listeners.map((listener) => listener());
}

export const onModels = (listener) => listeners.push(listener);

export const modelsFor = (task) => [...settings.models, ...own.data.list].filter((model) => model.can.includes(task));

/** The model of that id, or else the default for the task. */
export const modelOf = (task, id) => modelsFor(task).find((model) => model.id === id) ?? modelsFor(task)[0];

/** How the server is told of it. */
export const sent = (model) => model.file ?? model.id;

export function addModel({ file, can, names }, title) {
  const suits = names.length ? `Gives ${names.slice(0, 6).join(", ")}${names.length > 6 ? " and more" : ""}.` : "";
  own.data.list.push({ id: file.kept, group: "Your own", title, suits, can, names, file });
  changed();
  return file.kept;
}

export function removeModel(id) {
  own.data.list = own.data.list.filter((model) => model.id !== id);
  changed();
}

function changed() {
  own.save();
  own.onreplace();
}
