// The lists of `annotate`: classes, suspect clicks and fixed regions. Also the buttons that save.

import { json, messageOf } from "./api.js";
import { byId, counted, element, fill, iconButton, name, report, swatch, toast } from "./dom.js";

/** @import { Vector } from "./camera.js" */
/** @import { Display } from "./display.js" */
/** @import { Session, State } from "./session.js" */
/** @typedef {{ session: Session, display: Display, choose: (id: number) => void, visit: (point: Vector) => void }} Actions */

/** @type {(place: number) => HTMLElement} The key that chooses the class at this place in the list. */
export const keyOf = (place) => element("kbd", {}, place < 10 ? `${(place + 1) % 10}` : "");

/** @type {(state: State, chosen: number | undefined, actions: Actions) => void} */
export function listClasses({ classes }, chosen, { session, display, choose }) {
  const rows = classes.map((each, place) => {
    const rename = () => {
      const typed = prompt("The new name of this class:", each.name);
      if (typed) session.edit({ kind: "rename", class: each.id, name: typed });
    };
    const remove = async () => {
      const isDone = await session.edit({ kind: "deleteClass", class: each.id });
      if (isDone) toast(`Deleted “${each.name}” with ${counted(each.clicks, "click")}. Ctrl+Z brings it back.`);
    };
    const share = (100 * each.points) / display.cloud.points;
    const figures =
      each.clicks + each.points > 0 ? `${each.clicks} · ${share.toFixed(share < 10 ? 1 : 0)}%` : "no clicks";
    const parts = [keyOf(place), swatch(each.colour), name(each.name), element("small", {}, figures)];
    return element(
      "li",
      { className: `${each.id === chosen ? "chosen" : ""} ${display.hidden.has(each.id) ? "unseen" : ""}` },
      element("button", { className: "row", onclick: () => choose(each.id) }, ...parts),
      iconButton("pen", `Rename ${each.name}`, rename, "rare"),
      iconButton("cross", `Delete ${each.name}`, remove, "rare"),
      display.eye(each),
    );
  });
  fill("classes", ...rows);
}

/** @type {(state: State, actions: Actions) => void} */
export function listMarks({ classes, clicks, regions }, { session, display, visit }) {
  /** @type {(id: number, note: string, onclick: () => void) => HTMLElement} */
  const row = (id, note, onclick) => {
    const { colour = [], name: title = "" } = classes.find((each) => each.id === id) ?? {};
    return element("button", { className: "row", onclick }, swatch(colour), name(title), element("small", {}, note));
  };
  const suspects = clicks.flatMap(({ point, class: id, likelier }) => {
    const other = classes.find((each) => each.id === likelier);
    return other
      ? [
          element(
            "li",
            {},
            row(id, `looks like ${other.name}`, () => visit(point)),
          ),
        ]
      : [];
  });
  const fixed = regions.map(({ key, class: id, centre }, place) =>
    element(
      "li",
      {},
      row(id, `region ${place + 1}`, () => display.stage.flyTo(centre, display.stage.camera.distance)),
      iconButton("cross", `Release region ${place + 1}`, () => session.edit({ kind: "release", key })),
    ),
  );
  for (const [id, rows] of Object.entries({ suspects, regions: fixed })) {
    fill(id, ...rows);
    byId(`${id}-section`).hidden = rows.length === 0;
  }
}

/** @type {Set<number>} */
const saving = new Set();

/** @type {(latest: () => State, session: Session) => void} */
export function listOutputs(latest, session) {
  const { outputs, classes } = latest();
  const buttons = outputs.map(({ name: file, isModel, isSaved }, place) => {
    const save = async () => {
      saving.add(place);
      listOutputs(latest, session);
      try {
        await session.settled();
        await json(`save/${place}`, null);
        report("save");
        toast(`Saved ${file}.`);
      } catch (error) {
        report("save", `${file} was not saved. ${messageOf(error)} Your clicks are safe, and you can try again.`);
      }
      saving.delete(place);
      listOutputs(latest, session);
    };
    const verb = saving.has(place) ? "Saving" : isSaved ? "✓ Saved" : "Save";
    const properties = {
      className: isSaved ? "" : "primary",
      title: isModel ? "Write a model for other scans" : "Write the scan with its classes (Ctrl+S)",
      disabled: saving.has(place) || classes.every((each) => each.clicks + each.points === 0),
      onclick: save,
    };
    return element("button", properties, `${verb} ${file}`);
  });
  fill("outputs", ...buttons);
}
