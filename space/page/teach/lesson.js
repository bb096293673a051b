// What a visitor has taught, and every change to it. Nothing here touches the page or the server.
//
// A lesson's `points` are { name, former names, removed, given by a model }. None is ever deleted, so that labels,
// which are stored by a point's place in that list, outlast any change of names. A photo is an item with `heads`, and
// is `edited` once its heads are the visitor's choice. A head has `points` as [x, y, score], of which those in `own`
// are labels, and the rest are the guesses of the model in `guessedBy`. A point is null where the model or the visitor
// says that the head has none, and undefined until either has said.

import { settings } from "../data/settings.js";

const DIGIT = 0.001; // the CSV's last, by which a guess is told from a label

export const blankLesson = () => ({ points: [], skeleton: [], photos: [] });

/** The places of the points that are in use. */
export const inUse = (lesson) => lesson.points.flatMap((point, place) => (point.removed ? [] : [place]));

export const namesOf = (lesson, places = inUse(lesson)) => places.map((place) => lesson.points[place].name);

/** The names of the points at `places`, and the lines between them. */
export function schemeOf(lesson, places = inUse(lesson)) {
  const lines = lesson.skeleton.map((pair) => pair.map((place) => places.indexOf(place)));
  return { names: namesOf(lesson, places), skeleton: lines.filter((pair) => !pair.includes(-1)) };
}

const labelsOn = (lesson, head) => head.own.filter((place) => !lesson.points[place].removed);

export const labelledHeads = (lesson, photo) => photo.heads.filter((head) => labelsOn(lesson, head).length);

/** A head with the points at `places` alone, as the picture and the server take it. */
export function viewOf(head, places, labelsOnly = false) {
  const own = places.flatMap((place, index) => (head.own.includes(place) ? [index] : []));
  const points = places.map((place, index) =>
    labelsOnly && !own.includes(index) ? null : (head.points[place] ?? null),
  );
  return { ...head, points, own };
}

function placeOf(lesson, name, removed) {
  const tests = [
    (point) => point.name === name && !point.removed,
    (point) => point.name === name,
    (point) => removed && point.former.includes(name),
  ];
  const place = tests.map((test) => lesson.points.findIndex(test)).find((found) => found >= 0);
  return place ?? lesson.points.push({ name, former: [], removed }) - 1;
}

const tidy = (name) => name.trim().replace(/\s+/g, " ").normalize();

export function addNames(lesson, names) {
  const places = names
    .map(tidy)
    .filter(Boolean)
    .map((name) => placeOf(lesson, name, false));
  for (const place of places) lesson.points[place].removed = false;
  if (inUse(lesson).length > settings.limits.names)
    throw new Error(`Teach takes up to ${settings.limits.names} points.`);
  return places;
}

/** Another model's `names` replace those that a model gave, unless they have labels. */
export function startFrom(lesson, names) {
  const given = inUse(lesson).filter((place) => lesson.points[place].given);
  if (!given.length) return;
  const labelled = new Set(lesson.photos.flatMap((photo) => photo.heads.flatMap((head) => head.own)));
  for (const place of given) lesson.points[place].removed = !labelled.has(place);
  const kept = inUse(lesson);
  for (const place of addNames(lesson, names)) lesson.points[place].given ||= !kept.includes(place);
}

export function rename(lesson, place, text) {
  const [point, name] = [lesson.points[place], tidy(text)];
  if (name === point.name) return;
  if (!name || namesOf(lesson).includes(name)) throw new Error("Each point needs a name of its own.");
  Object.assign(point, { name, former: [...point.former, point.name], given: false });
}

export function label(photo, head, place, [x, y], hidden = false) {
  head.points[place] = [x, y, hidden ? settings.occluded : 1];
  head.own = [...new Set([...head.own, place])];
  photo.edited = true;
}

export function unlabel(photo, head, place) {
  head.points[place] = null;
  head.own = head.own.filter((other) => other !== place);
  photo.edited = true;
}

export const isHidden = (point) => Boolean(point) && point[2] < settings.visible;

export function acceptGuesses(lesson, photo, head) {
  for (const place of inUse(lesson).filter((one) => head.points[one])) {
    label(photo, head, place, head.points[place], isHidden(head.points[place]));
  }
}

export function setHeads(photo, heads) {
  Object.assign(photo, { heads, edited: true });
}

export const blankHead = (box) => ({ box, points: [], own: [] });

/** The heads that `model` has yet to guess at; or undefined, if it is to search the photo. */
export const unguessed = (photo, model) =>
  photo.edited ? photo.heads.filter((head) => head.guessedBy !== model) : photo.searchedBy === model ? [] : undefined;

/** Take a model's `result` for a photo, in which it `searched` or read given boxes. Labels stay as they are. */
export function takeGuesses(lesson, photo, result, model, searched) {
  if (searched && photo.edited) return;
  const isFirst = !lesson.points.length;
  const places = result.names.map((name) => placeOf(lesson, name, !isFirst));
  if (isFirst) for (const point of lesson.points) point.given = true;
  const found = result.frames[0]?.heads ?? [];
  if (result.skeleton.length) lesson.skeleton = result.skeleton.map((pair) => pair.map((index) => places[index]));
  if (searched) Object.assign(photo, { heads: found.map(({ box }) => blankHead(box)), searchedBy: model });
  for (const { points, own: _, ...rest } of found) {
    for (const head of photo.heads.filter(({ box }) => String(box) === String(rest.box))) {
      const guessed = [];
      for (const [index, place] of places.entries()) guessed[place] = points[index] && asGuess(points[index]);
      for (const place of head.own) guessed[place] = head.points[place];
      Object.assign(head, rest, { points: guessed, guessedBy: model });
    }
  }
}

function asGuess([x, y, score]) {
  const like = [1, settings.occluded].find((value) => Math.abs(score - value) < DIGIT);
  return [x, y, like ? like - DIGIT : score];
}

/** Uploaded labels replace a photo's heads. */
export function takeLabels(lesson, photo, names, heads) {
  const places = names.map((name) => addNames(lesson, [name])[0]);
  const stored = (head) => {
    const points = [];
    for (const [index, place] of places.entries()) points[place] = head.points[index];
    return { box: head.box, points, own: head.own.filter((index) => head.points[index]).map((index) => places[index]) };
  };
  setHeads(photo, heads.map(stored));
}

/** The photos that teach: those with a label, and those that were emptied of heads. */
export const teaching = (lesson) =>
  lesson.photos.filter(
    (photo) => !photo.error && photo.edited && (!photo.heads.length || labelledHeads(lesson, photo).length),
  );

/** What a fit learns from: the points that are labelled as seen somewhere. */
export function syllabus(lesson) {
  const photos = teaching(lesson);
  const isSeen = (place) => (head) => head.own.includes(place) && !isHidden(head.points[place]);
  const places = inUse(lesson).filter((place) => photos.some((photo) => photo.heads.some(isSeen(place))));
  const labels = (head) => ({ box: head.box, points: viewOf(head, places, true).points });
  return {
    ...schemeOf(lesson, places),
    photos: photos.map(({ file, heads }) => ({ file, heads: heads.map(labels) })),
  };
}
