// The confusion matrix of one layer. A cell selects its points.

import { byId, counted, element, fill, swatch } from "./dom.js";
import { NO_CLASS } from "./scene.js";

/** @import { Class } from "./display.js" */
/** @import { Stage } from "./stage.js" */

const HELP = "Per cent of each true class, in rows. Click a cell to see its points.";

/** @type {(stage: Stage, classes: Class[], layer: number, counts: number[][]) => void} */
export function showConfusion(stage, classes, layer, counts) {
  const none = { id: NO_CLASS, name: "no class", colour: [204, 207, 212] };
  const columns = [...classes.slice(0, counts.length), ...(counts.some((row) => row[counts.length] > 0) ? [none] : [])];

  /** @type {(cell?: HTMLElement, pair?: number[], text?: string) => void} */
  function select(cell, pair, text = HELP) {
    for (const button of byId("matrix").querySelectorAll("button")) button.ariaPressed = String(button === cell);
    stage.cell = pair && { layer, classes: pair };
    byId("cell").textContent = text;
    stage.redraw();
  }

  const rows = counts.map((row, place) => {
    const [truth, total] = [classes[place], row.reduce((sum, count) => sum + count)];
    const cells = columns.map((given, column) => {
      const [count, share] = [row[column], row[column] / (total || 1)];
      const title = `${counted(count, "point")} of “${truth.name}” got “${given.name}”`;
      const text = count === 0 ? "" : share < 0.005 ? "<1" : (100 * share).toFixed(0);
      const cell = element("button", { title, disabled: count === 0 }, text);
      cell.onclick = () =>
        cell.ariaPressed === "true"
          ? select()
          : select(cell, [truth.id, given.id], `${title}. Click again to see all.`);
      cell.style.background = count
        ? `rgb(${given === truth ? "60 130 220" : "240 50 50"} / ${0.08 + 0.5 * Math.sqrt(share)})`
        : "var(--wash)";
      return element("td", {}, cell);
    });
    return element(
      "tr",
      { hidden: total === 0 },
      element("th", { scope: "row", title: truth.name }, truth.name, swatch(truth.colour)),
      ...cells,
    );
  });
  const heads = columns.map(({ name, colour }) =>
    element("th", { scope: "col", title: name, ariaLabel: name }, swatch(colour)),
  );
  fill("matrix", element("tr", {}, element("th", {}), ...heads), ...rows);
  select();
}
