// The settings that both commands have: what colours the points, their size, and what is cut away or hidden.

import { quantiles } from "./camera.js";
import { byId, counted, css, element, fill, iconButton } from "./dom.js";
import { RAMPS } from "./shaders.js";
import { FAR } from "./stage.js";

/** @import { Cloud } from "./scene.js" */
/** @import { Stage } from "./stage.js" */
/** @typedef {{ id: number, name: string, colour: number[] }} Class */

const STEPS = 1000;

/** In metres: how high a room is, and how thick its ceiling with its lamps. */
const ROOM = [2, 6];
const CEILING = 0.45;

export class Display {
  /** @type {Set<number>} The ids of the hidden classes. */
  hidden = new Set();
  /** @type {Class[]} */
  #classes = [];
  /** @type {((from: number, to: number) => void)[]} */
  #cutters = [];
  /** Called when a class is hidden or shown. */
  onHide = () => {};

  /** @param {Stage} stage @param {Cloud} cloud @param {string[]} labelModes Those that colour by labels. */
  constructor(stage, cloud, labelModes) {
    this.stage = stage;
    this.cloud = cloud;
    this.modes = [
      ...labelModes,
      ...(cloud.hasColour ? ["RGB"] : []),
      ...(cloud.hasIntensity ? ["Intensity"] : []),
      "Height",
    ];
    this.plainMode = cloud.hasColour ? "RGB" : "Height";
    byId("size").textContent = counted(cloud.points, "point");
    const heights = stage.sample.map((point) => point[2]);
    stage.heights = quantiles(heights, [0.01, 0.99]);
    fill(
      "modes",
      ...this.modes.map((mode) => element("button", { value: mode, onclick: () => this.setMode(mode) }, mode)),
    );
    fill("cuts", this.#cutter(2, "Height"), this.#cutter(0, "Along x"), this.#cutter(1, "Along y"));
    const size = byId("point-size", HTMLInputElement);
    size.oninput = () => {
      stage.pointSize = 2 ** size.valueAsNumber;
      stage.redraw();
    };
    byId("show-all").onclick = () => {
      this.hidden.clear();
      this.uncut();
      this.onHide();
    };
    this.setMode(labelModes[0] ?? this.plainMode);

    // A room would show nothing but its ceiling.
    const [floor, top] = stage.heights;
    const isCovered = heights.filter((height) => height > top - CEILING).length > 0.12 * heights.length;
    if (isCovered && top - floor > ROOM[0] && top - floor < ROOM[1]) {
      this.#cutters[2](-FAR, top - CEILING);
      stage.camera.pitch = 1;
    }
  }

  /** @param {string} mode */
  setMode(mode) {
    this.stage.mode = mode;
    for (const button of byId("modes").querySelectorAll("button")) button.ariaPressed = String(button.value === mode);
    const colours = Object.entries(RAMPS).find(([name]) => name === mode)?.[1];
    const metres = this.stage.heights.map((height) => `${(height + this.cloud.origin[2]).toFixed(1)} m`);
    [byId("ramp-low").textContent, byId("ramp-high").textContent] = mode === "Height" ? metres : ["low", "high"];
    byId("ramp").hidden = !colours;
    byId("ramp-bar").style.background = `linear-gradient(90deg, ${colours?.map(css).join(", ")})`;
    this.stage.redraw();
  }

  /** @param {Class[]} classes */
  setClasses(classes) {
    this.#classes = classes;
    this.hidden = new Set(classes.map(({ id }) => id).filter((id) => this.hidden.has(id)));
    this.#update();
  }

  /** @param {Class} shown @returns {HTMLElement} The button that hides it, or shows it again. */
  eye({ id, name }) {
    const isHidden = this.hidden.has(id);
    return iconButton(isHidden ? "shut" : "eye", `${isHidden ? "Show" : "Hide"} ${name}`, () => {
      if (!this.hidden.delete(id)) this.hidden.add(id);
      this.#update();
      this.onHide();
    });
  }

  uncut() {
    for (const cut of this.#cutters) cut(-FAR, FAR);
  }

  #update() {
    this.stage.renderer.setPalette(this.#classes, this.hidden);
    byId("show-all").hidden = this.hidden.size === 0 && this.stage.box.flat().every((at) => Math.abs(at) === FAR);
    this.stage.redraw();
  }

  /** @param {number} axis @param {string} title @returns {HTMLElement} A slider with two handles. Its ends cut nothing. */
  #cutter(axis, title) {
    const { stage } = this;
    const [low, high] = quantiles(
      stage.sample.map((point) => point[axis]),
      [0.0005, 0.9995],
    );
    const handles = ["from", "to"].map((end) =>
      element("input", { type: "range", max: `${STEPS}`, ariaLabel: `${title} ${end}` }),
    );
    const span = element("div", { className: "span" }, ...handles);
    this.#cutters[axis] = (...ends) => {
      ends.forEach((at, end) => {
        stage.box[end][axis] = at;
        handles[end].valueAsNumber = Math.max(0, Math.min(STEPS, (STEPS * (at - low)) / (high - low)));
        span.style.setProperty(end ? "--to" : "--from", `${(100 * handles[end].valueAsNumber) / STEPS}%`);
      });
      // Where the handles meet, the one that can move must be on top.
      handles[0].style.zIndex = handles[0].valueAsNumber > STEPS / 2 ? "1" : "";
      this.#update();
    };
    handles.forEach((handle, moved) => {
      handle.oninput = () => {
        let [from, to] = handles.map((each) => each.valueAsNumber);
        [from, to] = moved ? [from, Math.max(to, from + 1)] : [Math.min(from, to - 1), to];
        const at = (/** @type {number} */ step) => low + ((high - low) * step) / STEPS;
        this.#cutters[axis](from <= 0 ? -FAR : at(from), to >= STEPS ? FAR : at(to));
        stage.moved();
      };
    });
    this.#cutters[axis](-FAR, FAR);
    return element("div", { className: "slider" }, title, span);
  }
}
