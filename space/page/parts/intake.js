// Ways for files to come in: chosen, dropped, pasted, photographed, or from the examples.

import { settings } from "../data/settings.js";
import { takePhoto } from "./camera.js";
import { button, h } from "./dom.js";

/** No `accept`: browsers match it unevenly, and the server reads more than they know. */
export function filePicker(title, onFiles, { multiple = false, primary = false } = {}) {
  const onchange = () => {
    if (input.files.length) onFiles([...input.files]);
    input.value = "";
  };
  const input = h("input", { type: "file", multiple, hidden: true, "aria-label": title, onchange });
  return h(
    "span",
    button(title, () => input.click(), { class: primary && "primary" }),
    input,
  );
}

export function cameraButton(onFiles, status) {
  const shoot = async () => {
    const photo = await takePhoto();
    if (photo) onFiles([photo]);
  };
  return button("Camera", () => status.attempt("Using the camera…", shoot));
}

export async function example(name) {
  return new File([await (await fetch(`${settings.root}examples/${name}`)).blob()], name);
}

export function exampleButtons(onFiles, status) {
  return settings.examples.map((name) => {
    const picture = h("img", { src: `${settings.root}examples/${name}`, alt: `Example: ${name}` });
    const fetched = async () => onFiles([await example(name)]);
    return button(picture, () => status.attempt("Fetching the example…", fetched), { class: "example" });
  });
}

export function acceptDrops(element, onFiles) {
  const take = (event, files) => {
    if (!files.length) return;
    event.preventDefault();
    onFiles([...files]);
  };
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => take(event, event.dataTransfer.files));
  document.addEventListener("paste", (event) => {
    const pane = document.activeElement.closest(".pane");
    const meant = !element.matches(".pane") || pane === element;
    if (element.offsetParent && meant) take(event, event.clipboardData.files);
  });
  return element;
}
