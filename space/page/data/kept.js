// A tab's work, which outlives the page. Other windows follow it, so that none writes over what another did.

import { database } from "./database.js";

export async function kept(key, blank) {
  const windows = new BroadcastChannel(`zoo-${key}`);
  const read = async () => ({ ...structuredClone(blank), ...(await database.get("work", key)) });
  const work = {
    data: await read(),
    onreplace() {},
    async save() {
      await database.put("work", key, work.data);
      windows.postMessage("saved");
    },
  };
  windows.onmessage = async () => {
    work.data = await read();
    work.onreplace();
  };
  return work;
}
