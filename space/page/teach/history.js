// Undo and redo, of whole copies of `work.data.lesson`.

const DEPTH = 100;

export function createHistory(work) {
  let [past, future] = [[], []];
  const now = () => ({ lesson: work.data.lesson, chosen: work.data.chosen });

  function travel(from, to) {
    if (!from.length) return;
    to.push(now());
    Object.assign(work.data, from.pop());
  }

  return {
    /** `change` edits the lesson. If it throws, nothing has changed. */
    record(change) {
      const before = structuredClone(now());
      try {
        change(work.data.lesson);
      } catch (error) {
        Object.assign(work.data, before);
        throw error;
      }
      [past, future] = [[...past.slice(1 - DEPTH), before], []];
    },
    undo: () => travel(past, future),
    redo: () => travel(future, past),
    canUndo: () => past.length > 0,
    canRedo: () => future.length > 0,
    forget() {
      [past, future] = [[], []];
    },
  };
}
