// The click, the brush and the lasso.

import { byId, css, onKey, toast } from "./dom.js";

/** @import { Drag, Tool } from "./controls.js" */
/** @import { Class, Display } from "./display.js" */
/** @import { Session } from "./session.js" */
/**
 * `chosen` gives the class to label with. `intercept` says whether it has used a click for something else.
 * @typedef {{ chosen: () => Class | undefined, intercept: (x: number, y: number) => boolean }} Owner
 */

/** In pixels: how far a click may miss, and the distance between the clicks of a stroke. */
const REACH = 8;
const BRUSH_STEP = 16;
const LASSO_STEP = 3;
const WHILE_DRAWING = "Alt-drag to turn · right-drag to pan · scroll to zoom";
/** @type {Record<string, string>} */
const HINTS = {
  click: "Click to label · drag to turn · right-drag to pan · scroll to zoom",
  brush: `Drag to label along a stroke · ${WHILE_DRAWING}`,
  lasso: `Draw around a region to fix all in it that is not hidden or cut away · ${WHILE_DRAWING}`,
};

/** @type {(display: Display, session: Session, owner: Owner) => Tool} */
export function addTools(display, session, owner) {
  const { stage } = display;
  let tool = "";
  /** @type {(name: string) => void} */
  const choose = (name) => {
    tool = name;
    byId("hint").textContent = HINTS[name];
    for (const button of byId("tools").querySelectorAll("button")) button.ariaPressed = String(button.value === name);
  };
  choose("click");
  for (const button of byId("tools").querySelectorAll("button")) button.onclick = () => choose(button.value);
  onKey((key) => choose(Object.keys(HINTS).find((name) => name[0] === key) ?? tool));

  /** @type {(chosen: Class, pixels: number[][]) => void} */
  function label(chosen, pixels) {
    const points = pixels.map(([x, y]) => stage.pick(x, y, REACH)).filter((point) => point !== undefined);
    if (points.length > 0) session.edit({ kind: "label", class: chosen.id, points });
  }

  /** @type {(chosen: Class, outline: number[][]) => void} */
  function fix(chosen, outline) {
    const { eye, axes, focal, width, height } = stage.camera;
    const lasso = {
      outline,
      eye,
      axes,
      focal,
      size: [width, height],
      bounds: structuredClone(stage.box),
      hidden: [...display.hidden],
    };
    if (outline.length > 2) session.edit({ kind: "fix", class: chosen.id, lasso });
  }

  /** @type {(chosen: Class, start: number[]) => Drag} */
  function stroke(chosen, start) {
    const [pixels, isLasso] = [[start], tool === "lasso"];
    const step = isLasso ? LASSO_STEP : BRUSH_STEP;
    const show = (/** @type {number[][]} */ line) => byId("stroke-line").setAttribute("points", line.join(" "));
    byId("stroke").classList.toggle("lasso", isLasso);
    byId("stroke").style.setProperty("--colour", css(chosen.colour));
    return {
      move(x, y) {
        const [lastX, lastY] = pixels[pixels.length - 1];
        const length = Math.hypot(x - lastX, y - lastY);
        for (let along = step; along <= length; along += step) {
          pixels.push([lastX + ((x - lastX) * along) / length, lastY + ((y - lastY) * along) / length]);
        }
        show([...pixels, [x, y]]);
      },
      end() {
        show([]);
        (isLasso ? fix : label)(chosen, pixels);
      },
      cancel: () => show([]),
    };
  }

  return {
    click(x, y) {
      const chosen = owner.chosen();
      if (owner.intercept(x, y)) return;
      if (!chosen) toast("Add a class first, and then click its points.");
      else if (tool === "click") label(chosen, [[x, y]]);
    },
    begin(x, y) {
      const chosen = owner.chosen();
      return chosen && tool !== "click" ? stroke(chosen, [x, y]) : undefined;
    },
  };
}
