// What a new user should do next.

import { element, fill } from "./dom.js";

/** @import { State } from "./session.js" */

const PRESETS = {
  Street: ["ground", "building", "vegetation", "car", "pole"],
  "From the air": ["ground", "building", "vegetation", "other"],
  Room: ["floor", "wall", "ceiling", "table", "chair", "other"],
};
/** A user with this many clicks in a class needs no more help. */
const ENOUGH = 5;

/** @type {(state: State, addClasses: (names: string[]) => void) => void} */
export function coach({ classes, clicks }, addClasses) {
  /** @type {(title: string, text: string, ...more: Node[]) => void} */
  const say = (title, text, ...more) => fill("coach", element("h2", {}, title), element("p", {}, text), ...more);
  const waiting = classes.find((each) => each.clicks === 0);
  if (classes.length === 0) {
    const presets = Object.entries(PRESETS).map(([title, names]) =>
      element("button", { title: names.join(", "), onclick: () => addClasses(names) }, title),
    );
    say(
      "Click a few points, and the whole scan takes their classes",
      "First name your classes on the left, or start from one of these sets:",
      element("div", { className: "choices" }, ...presets),
    );
  } else if (clicks.length === 0) {
    say(
      "Click a few points of the chosen class",
      "Spread them over the scan. Drag to turn it, and scroll to come closer.",
    );
  } else if (classes.filter((each) => each.clicks > 0).length === 1) {
    const how = waiting ? `Choose “${waiting.name}” on the left or by its number key` : "Add it on the left";
    say("Now a second class", `With one class, every point has it. ${how}, and click some of its points.`);
  } else if (classes.every((each) => each.clicks < ENOUGH)) {
    say(
      "Click where the colours are wrong",
      "Or press Next to fly to a point that is in doubt. Save when it looks right.",
    );
  } else {
    fill("coach");
  }
}
