// The controls of the video in a picture, which say what frame is on the screen.

import { button, h } from "./dom.js";

const INSIDE = 0.001; // seconds past a frame's start, so that rounding does not give the one before

export function createPlayer(video, onFrame) {
  const toggle = button("Play", () => (video.paused ? video.play() : video.pause()));
  const oninput = () => seek(clip.times[slider.valueAsNumber]);
  const slider = h("input", { type: "range", min: 0, value: 0, "aria-label": "Frame", oninput });
  const clock = h("output");
  const element = h("div", { class: "row player" }, toggle, slider, clock);
  let clip, shown;
  let index = 0;

  function arrive(time) {
    if (!clip) return;
    index = Math.max(
      0,
      clip.times.findLastIndex((start) => start <= time + INSIDE),
    );
    onFrame();
  }

  function seek(time) {
    video.pause();
    video.currentTime = time + INSIDE;
    arrive(time);
  }

  function follow(_, { mediaTime }) {
    if (!video.paused) arrive(mediaTime);
    video.requestVideoFrameCallback(follow);
  }

  video.requestVideoFrameCallback(follow);
  video.onplay = () => toggle.replaceChildren("Pause");
  video.onpause = () => {
    toggle.replaceChildren("Play");
    arrive(video.currentTime);
  };

  return {
    element,
    seek,
    /** The number and time of the frame that is on the screen. */
    show(item) {
      if (item?.id !== shown) index = 0;
      [clip, shown] = [item?.video, item?.id];
      element.hidden = !clip;
      if (!clip) return { frame: 0 };
      Object.assign(slider, { max: clip.times.length - 1, value: index });
      clock.value = `${clip.times[index].toFixed(2)} s · frame ${clip.frames[index]}`;
      return { frame: clip.frames[index], time: clip.times[index] };
    },
  };
}
