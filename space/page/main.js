// The page around the tabs.

import { database } from "./data/database.js";
import { sweep } from "./data/files.js";
import { kept } from "./data/kept.js";
import { loadModels } from "./data/models.js";
import { connection } from "./data/server.js";
import { settings } from "./data/settings.js";
import { h } from "./parts/dom.js";
import { createTablist } from "./parts/tablist.js";
import { batchTab } from "./tabs/batch.js";
import { annotateTab, poseTab } from "./tabs/photo.js";
import { teachTab } from "./tabs/teach.js";
import { transferTab } from "./tabs/transfer.js";

const OFFLINE = "No connection. Your work is safe, and will go on.";
const UNSAVED = "This browser cannot store your work, so a reload would lose it. Download what you want to keep.";

export async function start(host, given) {
  Object.assign(settings, given);
  const banner = (id, text, hidden = true) => h("p", { id, class: "banner", role: "alert", hidden }, text);
  const [offline, unsaved] = [banner("offline", OFFLINE), banner("unsaved", UNSAVED)];
  connection.onchange = (lost) => offline.toggleAttribute("hidden", !lost);
  database.onfailure = () => unsaved.removeAttribute("hidden");

  await Promise.all([loadStyles(), loadModels()]);
  const [place, teach] = await Promise.all([kept("tab", { name: "annotate" }), teachTab()]);
  const toTeach = (...photos) => {
    teach.receive(...photos);
    tablist.open("teach");
  };
  const tabs = {
    annotate: { title: "Annotate", ...(await annotateTab(toTeach)) },
    batch: { title: "Many files", ...(await batchTab(toTeach)) },
    teach: { title: "Teach", ...teach },
    transfer: { title: "Transfer", ...(await transferTab()) },
    pose: { title: "Head pose", ...(await poseTab()) },
  };
  const tablist = createTablist(tabs, (name) => {
    place.data.name = name;
    place.save();
    tabs[name].resume();
  });

  const title = h("header", h("h1", "zoo"), h("p", "Facial landmarks and head pose for any species"));
  const top = h("div", { class: "top" }, title, tablist.element);
  const fallback = banner("fallback", settings.notice, !settings.notice);
  host.replaceChildren(h("div", { class: "zoo" }, top, fallback, offline, unsaved, tablist.panels));
  tablist.open(place.data.name);
  sweep();
}

function loadStyles() {
  const load = (path) => (resolve) =>
    document.head.append(h("link", { rel: "stylesheet", href: new URL(path, import.meta.url), onload: resolve }));
  return Promise.all(["page.css", "picture/picture.css"].map((path) => new Promise(load(path))));
}
