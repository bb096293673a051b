// A tab's line of status, and the loop that does whatever its work still lacks.

import { button, fill, h } from "./dom.js";

/**
 * `next()` gives the next step as [what it is called, a function that does it], or nothing. Since steps follow from
 * the kept work alone, they go on by themselves after a reload.
 */
export function createStatus(next, onStep) {
  const element = h("div", { class: "status", role: "status" });
  const bar = h("progress");
  const doing = new Map();
  let summary = { text: "" };
  let failure, running, controller;

  function show() {
    const busy = [...doing.values()].at(-1);
    const text = failure?.text ?? busy ?? summary.text;
    element.ariaBusy = Boolean(busy);
    element.classList.toggle("bad", Boolean(failure || (!busy && summary.bad)));
    fill(element, [text, busy, failure], () => [
      h("span", text),
      failure?.again && button("Try again", go),
      busy && bar,
    ]);
  }

  /** Whether `work` succeeded. Meanwhile the line shows `title`, and afterwards any error. */
  async function attempt(title, work, signal) {
    const self = {};
    doing.set(self, title);
    failure = undefined;
    bar.removeAttribute("value");
    show();
    try {
      await work({ signal, onProgress: (share) => bar.setAttribute("value", share) });
      return true;
    } catch (error) {
      if (!signal?.aborted) failure = { text: error.message, again: Boolean(signal && next()) };
      return Boolean(signal?.aborted);
    } finally {
      doing.delete(self);
      show();
    }
  }

  async function loop() {
    for (let step = next(); step; step = next()) {
      controller = new AbortController();
      const succeeded = await attempt(...step, controller.signal);
      onStep();
      if (!succeeded) return false;
    }
    return true;
  }

  /** Do every step, and say whether all succeeded. */
  function go() {
    failure = undefined;
    show();
    running ??= loop().finally(() => {
      running = undefined;
    });
    return running;
  }

  return {
    element,
    attempt,
    go,
    /** The step in hand is of no more use. */
    abandon: () => controller?.abort(),
    say(text, bad = false) {
      summary = { text, bad };
      show();
    },
  };
}
