// Where points' names go, so that they cover neither each other nor a point.

const [LETTER, LINE, GAP] = [6.6, 14, 7]; // pixels

const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/**
 * Each of `wishes`, as { text, place }, gains the x and y of its text's middle. Those with no room are left out.
 * `taken` holds the boxes that are in use, and gains these names'.
 */
export function placeLabels(wishes, points, radius, [frameWidth, frameHeight], taken) {
  const middle = points.reduce((sum, [x]) => sum + x, 0) / points.length;
  const isFree = (box) =>
    box[0] >= 0 &&
    box[1] >= 0 &&
    box[2] <= frameWidth &&
    box[3] <= frameHeight &&
    !taken.some((one) => overlap(one, box));

  return wishes.flatMap((wish, order) => {
    const [[x, y], half] = [wish.place, (LETTER * wish.text.length) / 2];
    const [aside, above] = [(x < middle ? -1 : 1) * (half + radius + GAP), LINE / 2 + radius + 2];
    const spots = [
      [x + aside, y],
      [x, y - above],
      [x, y + above],
      [x - aside, y],
    ];
    const boxOf = ([left, top]) => [left - half, top - LINE / 2, left + half, top + LINE / 2];
    const spot = spots.find((one) => isFree(boxOf(one))) ?? (order === 0 && spots[1]);
    if (!spot) return [];
    taken.push(boxOf(spot));
    return [{ ...wish, x: spot[0], y: spot[1] }];
  });
}
