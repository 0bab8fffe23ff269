// Starts the page of the command that serves it.

import { annotate } from "./annotate.js";
import { json, messageOf } from "./api.js";
import { byId, cover } from "./dom.js";
import { Stage } from "./stage.js";
import { view } from "./view.js";

try {
  /** @type {{ mode: string, title: string, scenes: string[], clicks: string }} */
  const { mode, title, scenes, clicks } = await json("overview");
  document.body.dataset.mode = mode;
  document.title = `${title} · pointbench`;
  byId("title").textContent = title;
  const stage = new Stage();
  await (mode === "annotate" ? annotate(stage, clicks) : view(stage, scenes));
} catch (error) {
  cover(messageOf(error));
}
