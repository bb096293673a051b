// Mouse, pen and touch as taps, drags and pinches, in the frame's pixels.

const SLOP = { mouse: 3, pen: 5, touch: 8 }; // how far a tap may wander

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

const between = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

/** `grab(place)` gives what a drag from there does, as { move(from, to), end(), cancel() }. */
export function listen(element, { grab, tap, zoom, claims, hover }) {
  const pointers = new Map();
  let press;

  function placeOf({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  function cancel() {
    press?.drag?.cancel?.();
    press = undefined;
  }

  element.onpointerdown = (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    cancel();
    if (pointers.size === 1) press = { start: placeOf(event) };
  };

  element.onpointermove = (event) => {
    const [before, from, to] = [[...pointers.values()], pointers.get(event.pointerId), placeOf(event)];
    if (!from) return hover(to);
    pointers.set(event.pointerId, to);
    if (pointers.size === 2) {
      const now = [...pointers.values()];
      zoom(distance(...now) / (distance(...before) || 1), between(before), between(now));
    } else if (press?.drag) {
      press.drag.move(from, to);
    } else if (press && distance(press.start, to) > (SLOP[event.pointerType] ?? SLOP.touch)) {
      press.drag = grab(press.start, event.pointerType);
      press.drag.move(press.start, to);
    }
  };

  element.onpointerup = (event) => {
    pointers.delete(event.pointerId);
    if (press?.drag) press.drag.end?.();
    else if (press) tap(press.start, event.pointerType);
    press = undefined;
  };

  element.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    cancel();
  };

  // The page still scrolls under a finger or a wheel that has nothing to do in the picture.
  const touch = (event) => (event.touches.length > 1 || claims(placeOf(event.touches[0]))) && event.preventDefault();
  const wheel = (event) => {
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    if (zoom(Math.exp(-Math.max(-200, Math.min(pixels, 200)) / 400), placeOf(event))) event.preventDefault();
  };
  element.addEventListener("touchstart", touch, { passive: false });
  element.addEventListener("wheel", wheel, { passive: false });
}
