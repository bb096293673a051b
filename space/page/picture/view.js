// Zoom and pan: between a photo's pixels, counted from the centre of the first, and the frame's.

const CLOSEST = 24; // screen pixels for one of the photo's
const ROOM = 1.35; // around a box that is zoomed to

export class View {
  frame = [1, 1];
  size = [1, 1];
  zoom = 1; // 1 shows the whole photo
  centre = [0, 0];

  get fit() {
    return Math.min(this.frame[0] / this.size[0], this.frame[1] / this.size[1]);
  }

  get scale() {
    return this.fit * this.zoom;
  }

  toFrame(point) {
    return [0, 1].map((axis) => (point[axis] - this.centre[axis]) * this.scale + this.frame[axis] / 2);
  }

  toPhoto(place) {
    return [0, 1].map((axis) => (place[axis] - this.frame[axis] / 2) / this.scale + this.centre[axis]);
  }

  holds(point) {
    return [0, 1].every((axis) => point[axis] >= -0.5 && point[axis] <= this.size[axis] - 0.5);
  }

  clamp(point) {
    return [0, 1].map((axis) => Math.min(Math.max(point[axis], 0), this.size[axis] - 1));
  }

  /** Scale by `factor` about `from`, and move that place of the frame `to` another. */
  move(factor, from = this.frame.map((side) => side / 2), to = from) {
    const held = this.toPhoto(from);
    this.zoom = Math.max(1, Math.min(this.zoom * factor, CLOSEST / this.fit));
    this.centre = held.map((value, axis) => {
      const middle = (this.size[axis] - 1) / 2;
      // Once zoomed in, any place can be brought to the middle, where the keyboard points.
      const slack = (this.size[axis] / 2) * Math.min(1, this.zoom - 1);
      const wanted = value - (to[axis] - this.frame[axis] / 2) / this.scale;
      return Math.min(Math.max(wanted, middle - slack), middle + slack);
    });
  }

  show([x0, y0, x1, y1]) {
    this.centre = [(x0 + x1) / 2, (y0 + y1) / 2];
    this.zoom = Math.min(this.frame[0] / (x1 - x0), this.frame[1] / (y1 - y0)) / ROOM / this.fit;
    this.move(1);
  }
}
