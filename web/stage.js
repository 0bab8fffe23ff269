// One camera on one scene, in one pane or several. It draws only when something has changed.

import { json } from "./api.js";
import { add, Camera } from "./camera.js";
import { byId, cover } from "./dom.js";
import { Pace } from "./pace.js";
import { Renderer } from "./renderer.js";
import { Scene } from "./scene.js";
import { MODES } from "./shaders.js";

/** @import { Vector } from "./camera.js" */
/** @import { Picture } from "./renderer.js" */
/** @import { Cloud, Node } from "./scene.js" */
/** @typedef {{ layer?: number, marks: Float32Array, lastStep?: number }} Pane */

const NO_WEBGL =
  "This browser has no WebGL 2, which the viewer needs. Turn on hardware acceleration in its settings, or open this address in a current Firefox, Chrome, Edge or Safari. No file has been changed.";
/** In milliseconds. After this long without a move, all the detail is drawn. */
const REST = 150;

const FLIGHT = 600;

/** In metres, beyond any point. */
export const FAR = 1e30;

export class Stage {
  canvas = byId("canvas", HTMLCanvasElement);
  camera = new Camera();
  /** @type {Scene | undefined} */
  scene;
  /** @type {Vector[]} Points from all over the scene. */
  sample = [];
  /** @type {Pane[]} */
  panes = [{ marks: new Float32Array() }];
  mode = "Class";
  /** For the points without a class. Without one they are grey. */
  plainMode = "";
  pointSize = 1;
  heights = [0, 1];
  /** @type {[Vector, Vector]} What lies outside is cut away. */
  box = [
    [-FAR, -FAR, -FAR],
    [FAR, FAR, FAR],
  ];
  /** @type {number | undefined} The layer with the true classes. */
  truth;
  /** @type {{ layer: number, classes: number[] } | undefined} The chosen cell of a confusion matrix. */
  cell;
  /** @type {Vector | undefined} The point that the user is asked about. */
  question;
  /** Whether the user is dragging the camera. A pause in that is no rest. */
  isHeld = false;
  onDraw = () => {};
  /** Whether the user has left the camera where `fit` put it. Then it follows the size of the panes. */
  #isFitted = false;

  /** @type {Node[]} */
  #drawn = [];
  /** @type {ReturnType<Renderer["picker"]> | undefined} */
  #picker;
  #isRequested = false;
  #restTimer = 0;

  /** @type {((now: number) => void) | undefined} */
  #flight;

  constructor() {
    const gl = this.canvas.getContext("webgl2", { alpha: false, antialias: false, depth: false });
    if (!gl) throw new Error(NO_WEBGL);
    this.renderer = new Renderer(gl);
    this.pace = new Pace(gl);
    this.renderer.setPalette([], new Set());
    new ResizeObserver(() => this.refit()).observe(this.canvas);
    this.canvas.addEventListener("webglcontextlost", (event) => {
      event.preventDefault();
      cover("The browser has lost its graphics device. Reload the page to go on; nothing is lost.");
    });
    this.canvas.addEventListener("webglcontextrestored", () => location.reload());
  }

  /** @param {number} number @returns {Promise<Cloud>} */
  async open(number) {
    this.scene?.close();
    this.scene = undefined;
    const path = `scenes/${number}`;
    const scene = new Scene(this.renderer.gl, path, await json(`${path}/cloud`));
    this.sample = await scene.sample();
    this.scene = scene;
    scene.onChange = () => (!scene.isLoading || this.pace.allowsInterim ? this.redraw() : undefined);
    this.camera.face(this.sample);
    return scene.cloud;
  }

  /** The columns and the rows of panes. */
  get grid() {
    const rows = this.panes.length > 3 ? 2 : 1;
    return [Math.ceil(this.panes.length / rows), rows];
  }

  /** @param {Vector} point */
  isInBox(point) {
    return point.every((at, axis) => this.box[0][axis] <= at && at <= this.box[1][axis]);
  }

  fit() {
    this.#resize();
    const inside = this.sample.filter((point) => this.isInBox(point));
    this.camera.fit(inside.length > 10 ? inside : this.sample);
    this.#isFitted = true;
    this.#flight = undefined;
    this.redraw();
  }

  /** Tells it that the size of the panes has changed. */
  refit() {
    if (this.#isFitted && this.canvas.clientWidth > 0) this.fit();
    else this.redraw();
  }

  /** @param {Vector} target @param {number} distance */
  flyTo(target, distance) {
    const { camera } = this;
    const [start, from, away] = [performance.now(), camera.target, camera.distance];
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 0 : FLIGHT;
    this.#flight = (now) => {
      const time = Math.min(1, Math.max(now - start, 1) / duration);
      const share = time * time * (3 - 2 * time);
      camera.lookAt(add(from, add(target, from, -1), share), away + share * (distance - away));
      if (time === 1) this.#flight = undefined;
    };
    this.redraw();
  }

  /** Tells it that the user has moved the camera. */
  moved() {
    this.#flight = undefined;
    this.#keepMoving();
  }

  redraw() {
    this.canvas.ariaBusy = "true";
    if (!this.#isRequested) requestAnimationFrame((now) => this.#draw(now));
    this.#isRequested = true;
  }

  /** @param {number} x @param {number} y @param {number} reach All in CSS pixels. @returns {Vector | undefined} */
  pick(x, y, reach) {
    const pixel = this.canvas.width / this.canvas.clientWidth;
    this.#picker ??= this.renderer.picker(this.#drawn, this.#pictures());
    return this.#picker(
      Math.floor(x * pixel),
      this.canvas.height - 1 - Math.floor(y * pixel),
      Math.round(reach * pixel),
    );
  }

  #keepMoving() {
    this.#isFitted = false;
    clearTimeout(this.#restTimer);
    this.#restTimer = window.setTimeout(() => {
      this.#restTimer = 0;
      this.redraw();
    }, REST);
    this.redraw();
  }

  #resize() {
    const { canvas, camera, grid } = this;
    const pixel = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
      Math.max(1, Math.round(size * pixel)),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    [camera.width, camera.height] = [canvas.clientWidth / grid[0], canvas.clientHeight / grid[1]];
  }

  /** @param {number} now */
  #draw(now) {
    this.#isRequested = false;
    if (!this.scene) return;
    this.#resize();
    if (this.#flight) {
      this.#flight(now);
      this.#keepMoving();
    }
    const pictures = this.#pictures();
    const layers = [...new Set(pictures.flatMap((picture) => picture.layers))].filter((layer) => layer !== undefined);
    const isMoving = this.isHeld || this.#restTimer !== 0;
    const budget = this.pace.budget(isMoving ? "moving" : "resting") / this.panes.length;
    this.#drawn = this.scene.choose(this.camera, this.box, layers, budget);
    this.#picker = undefined;
    this.renderer.draw(this.#drawn, pictures);
    this.onDraw();
    this.canvas.ariaBusy = String(isMoving || this.scene.isLoading);
    this.pace.measure(this.panes.length * this.#drawn.reduce((sum, node) => sum + node.count, 0));
  }

  /** @returns {Picture[]} */
  #pictures() {
    const { camera, canvas, grid } = this;
    const [width, height] = [Math.floor(canvas.width / grid[0]), Math.floor(canvas.height / grid[1])];
    const shared = {
      eye: camera.eye,
      eyeRest: camera.eye.map((at) => at - Math.fround(at)),
      axes: camera.axes.flat(),
      scale: [(2 * camera.focal) / camera.width, (-2 * camera.focal) / camera.height],
      focal: camera.focal,
      pixel: canvas.width / canvas.clientWidth,
      low: this.box[0],
      high: this.box[1],
      size: this.pointSize,
      markSize: this.panes.length > 1 ? 0.66 : 1,
      heights: [this.heights[0], this.heights[1] - this.heights[0] || 1],
      plainMode: MODES.indexOf(this.plainMode),
      texturing: Number(this.plainMode === "RGB"),
      cell: this.cell?.classes ?? [-1, -1],
      question: this.question ? [...this.question, 1] : [0, 0, 0, 0],
    };
    return this.panes.map(({ layer, marks, lastStep = 255 }, index) => {
      const mode = this.mode === "Errors" && layer === this.truth ? "Class" : this.mode;
      return {
        area: [(index % grid[0]) * width, (grid[1] - 1 - Math.floor(index / grid[0])) * height, width, height],
        layers: [layer, this.truth ?? layer, this.cell?.layer],
        marks,
        uniforms: { ...shared, mode: MODES.indexOf(mode), lastStep },
      };
    });
  }
}
