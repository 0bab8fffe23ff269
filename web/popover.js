// The card beside one point: a click to change or delete, or a suggested point to answer.

import { byId, element, fill, name, swatch } from "./dom.js";
import { keyOf } from "./panel.js";

/** @import { Vector } from "./camera.js" */
/** @import { State } from "./session.js" */
/** @import { Stage } from "./stage.js" */
/** @typedef {{ give: (id: number) => void, remove: () => void, skip: () => void, close: () => void }} Answers */

/** In pixels. */
const GAP = 60;

/** @type {(classes: State["classes"], click: State["clicks"][number] | undefined, answers: Answers) => void} */
export function showPopover(classes, click, { give, remove, skip, close }) {
  const choices = classes.map(({ id, colour, name: title }, place) =>
    element(
      "button",
      { onclick: () => give(id), ariaPressed: String(id === click?.class) },
      keyOf(place),
      swatch(colour),
      name(title),
    ),
  );
  const likelier = classes.find((each) => each.id === click?.likelier);
  fill(
    "popover",
    element("h2", {}, click ? "The class of this click" : "What is this point?"),
    element("p", {}, likelier ? `By your other clicks it looks like “${likelier.name}”.` : ""),
    element("div", { className: "choices" }, ...choices),
    element(
      "div",
      { className: "choices" },
      click
        ? element("button", { onclick: remove }, "Delete the click")
        : element("button", { onclick: skip }, "Skip it"),
      element("button", { onclick: close }, "Close"),
    ),
  );
}

/** @type {(stage: Stage, point: Vector) => void} Keeps the card beside its point, and inside the picture. */
export function placePopover({ camera }, point) {
  const { style, offsetWidth: width, offsetHeight: height } = byId("popover");
  const [x, y] = camera.project(point);
  const left = x + GAP + width < camera.width ? x + GAP : x - GAP - width;
  style.left = `${Math.max(8, Math.min(camera.width - width - 8, left))}px`;
  style.top = `${Math.max(8, Math.min(camera.height - height - 48, y - height / 2))}px`;
}
