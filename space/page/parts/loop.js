// What every tab does after a change: keep its work, draw it, and ask the server for whatever it still lacks.

import { createStatus } from "./status.js";

export function createLoop(work, nextStep, render) {
  const status = createStatus(nextStep, changed);

  function changed() {
    work.save();
    render();
  }

  function edit(changes) {
    Object.assign(work.data, changes);
    changed();
    status.go();
  }

  work.onreplace = render;
  return { status, edit, resume: () => edit({}) };
}
