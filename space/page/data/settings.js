// What the server tells the page at its start: the models, the limits and the scores that mean hidden or doubtful.

export const settings = { root: new URL("../../", import.meta.url).href };

export const newId = () => crypto.getRandomValues(new BigUint64Array(2)).join("");
