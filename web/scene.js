// The nodes of a cloud that the camera needs: choosing them, fetching them, and dropping the others.

import { bytes, messageOf, pause } from "./api.js";
import { report } from "./dom.js";

/** @import { Camera, Vector } from "./camera.js" */
/** @typedef {{ count: number, low: Vector, high: Vector, children: number[] }} Cell */
/** @typedef {{ points: number, origin: Vector, hasColour: boolean, hasIntensity: boolean, nodes: Cell[] }} Cloud */
/** @typedef {{ id: number, count: number, positions: Float32Array, buffer: WebGLBuffer, used: number,
 *   labels: Map<number, { buffer: WebGLBuffer, version: number }> }} Node */

/** The label of a point without a class. */
export const NO_CLASS = 255;
/** The most points that are kept. */
const MAX_KEPT = 5e6;
/** A node is refined while its points are more pixels apart than this. */
const MAX_SPACING = 0.6;
const MAX_REQUESTS = 3;

export class Scene {
  /** @type {Map<number, Node>} */
  #nodes = new Map();
  /** @type {Set<string>} */
  #requests = new Set();
  /** @type {[number[], number[]]} The nodes and the layers of the latest choice. */
  #wanted = [[], []];
  #clock = 0;
  #isClosed = false;
  /** Labels of another version are fetched again, and shown until then. */
  version = 0;
  onChange = () => {};

  /** @param {WebGL2RenderingContext} gl @param {string} path @param {Cloud} cloud */
  constructor(gl, path, cloud) {
    this.gl = gl;
    this.path = path;
    this.cloud = cloud;
    this.root = cloud.nodes.length - 1;
  }

  get isLoading() {
    return this.#requests.size > 0;
  }

  /** @returns {Promise<Vector[]>} A few thousand points from all over the cloud. */
  async sample() {
    const { positions: p, count } = await this.#loadPoints(this.root);
    const size = Math.min(count, 5000);
    return Array.from({ length: size }, (_, index) => {
      const at = 3 * Math.floor((index * count) / size);
      return [p[at], p[at + 1], p[at + 2]];
    });
  }

  /**
   * The best nodes that are here, within a `budget` of points. It asks for better ones, and for their labels.
   * @param {Camera} camera @param {[Vector, Vector]} box @param {number[]} layers @param {number} budget
   * @returns {Node[]}
   */
  choose(camera, box, layers, budget) {
    const cells = this.cloud.nodes;
    /** @type {Map<number, number[]>} */
    const refined = new Map();
    const wanted = [this.root];
    const open = [{ id: this.root, spacing: spacingOnScreen(cells[this.root], camera) }];
    let total = cells[this.root].count;
    for (let next = open.pop(); next && next.spacing > MAX_SPACING; next = open.pop()) {
      const { children, count } = cells[next.id];
      const visible = children.filter((id) => isVisible(cells[id], camera, box));
      const more = visible.reduce((sum, id) => sum + cells[id].count, -count);
      if (children.length === 0 || total + more > budget) continue;
      total += more;
      refined.set(next.id, visible);
      wanted.push(...visible);
      open.push(...visible.map((id) => ({ id, spacing: spacingOnScreen(cells[id], camera) })));
      open.sort((a, b) => a.spacing - b.spacing);
    }
    this.#wanted = [wanted, layers];
    this.#fetch();

    const isReady = (/** @type {number} */ id) => layers.every((layer) => this.#nodes.get(id)?.labels.has(layer));
    /** @type {(id: number) => Node[]} */
    const drawn = (id) => {
      const [children, node] = [refined.get(id), this.#nodes.get(id)];
      if (children?.every((child) => this.#nodes.has(child) && isReady(child))) return children.flatMap(drawn);
      return node && isReady(id) ? [node] : [];
    };
    return drawn(this.root);
  }

  close() {
    this.#isClosed = true;
    for (const node of this.#nodes.values()) this.#drop(node);
  }

  #fetch() {
    const [wanted, layers] = this.#wanted;
    this.#clock++;
    const here = wanted.flatMap((id) => this.#nodes.get(id) ?? []);
    for (const node of here) node.used = this.#clock;
    for (const layer of layers) {
      const stale = here.filter((node) => node.labels.get(layer)?.version !== this.version);
      if (stale.length > 0) this.#request(`labels ${layer}`, () => this.#loadLabels(layer, stale));
    }
    for (const id of wanted.filter((id) => !this.#nodes.has(id))) {
      if (this.#requests.size < MAX_REQUESTS) this.#request(`points ${id}`, () => this.#loadPoints(id));
    }
    let kept = 0;
    for (const node of [...this.#nodes.values()].sort((a, b) => b.used - a.used)) {
      kept += node.count;
      if (kept > MAX_KEPT && node.used < this.#clock) this.#drop(node);
    }
  }

  /** @param {string} key @param {() => Promise<unknown>} load */
  async #request(key, load) {
    if (this.#requests.has(key)) return;
    this.#requests.add(key);
    try {
      await load();
      report("points");
    } catch (error) {
      report("points", messageOf(error));
      await pause();
    }
    this.#requests.delete(key);
    if (this.#isClosed) return this.close();
    this.#fetch();
    this.onChange();
  }

  /** @param {number} id @returns {Promise<Node>} */
  async #loadPoints(id) {
    const content = await bytes(`${this.path}/points/${id}`);
    const { count } = this.cloud.nodes[id];
    const positions = new Float32Array(content, 0, 3 * count);
    const node = { id, count, positions, buffer: this.#upload(positions.buffer), used: this.#clock, labels: new Map() };
    this.#nodes.set(id, node);
    return node;
  }

  /** @param {number} layer @param {Node[]} nodes */
  async #loadLabels(layer, nodes) {
    const { version } = this;
    const content = await bytes(`${this.path}/labels/${layer}/${nodes.map((node) => node.id).join(",")}`);
    let end = 0;
    for (const node of nodes) {
      end += 2 * node.count;
      if (this.#nodes.get(node.id) !== node) continue;
      this.gl.deleteBuffer(node.labels.get(layer)?.buffer ?? null);
      node.labels.set(layer, { buffer: this.#upload(content.slice(end - 2 * node.count, end)), version });
    }
  }

  /** @param {ArrayBuffer} content @returns {WebGLBuffer} */
  #upload(content) {
    const { gl } = this;
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, content, gl.STATIC_DRAW);
    return buffer;
  }

  /** @param {Node} node */
  #drop(node) {
    for (const { buffer } of [node, ...node.labels.values()]) this.gl.deleteBuffer(buffer);
    this.#nodes.delete(node.id);
  }
}

/** @type {(cell: Cell, camera: Camera) => number} As if its points covered the largest side of its box. */
function spacingOnScreen({ low, high, count }, camera) {
  const sides = low.map((from, axis) => high[axis] - from).sort((a, b) => b - a);
  const gaps = camera.eye.map((at, axis) => Math.max(low[axis] - at, at - high[axis], 0));
  const spacing = Math.max(Math.sqrt((sides[0] * sides[1]) / count), sides[0] / count);
  return (spacing * camera.focal) / Math.max(Math.hypot(...gaps), sides[0] / 8, 1e-3);
}

/** @type {(cell: Cell, camera: Camera, box: [Vector, Vector]) => boolean} */
function isVisible({ low, high }, camera, box) {
  if (low.some((from, axis) => from > box[1][axis] || high[axis] < box[0][axis])) return false;
  const corners = Array.from({ length: 8 }, (_, bits) =>
    camera.toView([(bits & 1 ? low : high)[0], (bits & 2 ? low : high)[1], (bits & 4 ? low : high)[2]]),
  );
  return [camera.width, camera.height].every((size, axis) =>
    [-1, 1].every((side) => corners.some((corner) => side * corner[axis] * camera.focal <= (size / 2) * corner[2])),
  );
}
