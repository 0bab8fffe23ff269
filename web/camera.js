// A perspective camera with z up. It works in doubles, and the GPU only sees positions relative to its eye.

/** @typedef {[number, number, number]} Vector */

/** @type {(a: Vector, b: Vector, factor?: number) => Vector} */
export const add = (a, b, factor = 1) => [a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]];

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(values: number[], shares: number[]) => number[]} */
export function quantiles(values, shares) {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => sorted[Math.round(share * (sorted.length - 1))]);
}

/** The focal length in heights of the picture, for a field of view of 45°. */
const FOCAL = 1.2;
const RADIANS_PER_PIXEL = 0.006;
/** In metres. */
const MIN_DISTANCE = 0.02;
const MAX_DISTANCE = 1e6;

export class Camera {
  /** @type {Vector} */
  eye = [0, 0, 0];
  /** The direction of the view from above, from the x axis. */
  yaw = 0;
  /** How far it looks down. */
  pitch = 0;
  /** To what it looks at. */
  distance = 1;
  /** The size of its picture, in CSS pixels. */
  width = 1;
  height = 1;

  get focal() {
    return FOCAL * this.height;
  }

  /** @returns {[Vector, Vector, Vector]} Right, down and forward. */
  get axes() {
    const [cy, sy, cp, sp] = [Math.cos(this.yaw), Math.sin(this.yaw), Math.cos(this.pitch), Math.sin(this.pitch)];
    return [
      [sy, -cy, 0],
      [-sp * cy, -sp * sy, -cp],
      [cp * cy, cp * sy, -sp],
    ];
  }

  get target() {
    return add(this.eye, this.axes[2], this.distance);
  }

  /** @param {Vector} point @returns {Vector} It along the camera's axes, from its eye. */
  toView(point) {
    const offset = add(point, this.eye, -1);
    const [right, down, forward] = this.axes;
    return [dot(offset, right), dot(offset, down), dot(offset, forward)];
  }

  /** @param {Vector} start @param {Vector} steps @returns {Vector} `start`, moved along the camera's axes. */
  #moved(start, steps) {
    return this.axes.reduce((sum, axis, index) => add(sum, axis, steps[index]), start);
  }

  /** @param {Vector} point @returns {Vector} Its pixel and its depth, which is negative behind the camera. */
  project(point) {
    const [x, y, depth] = this.toView(point);
    return [this.width / 2 + (x * this.focal) / depth, this.height / 2 + (y * this.focal) / depth, depth];
  }

  /** @param {number} x @param {number} y @returns {Vector} What is at a pixel, as deep as the target. */
  unproject(x, y) {
    const scale = this.distance / this.focal;
    return this.#moved(this.target, [(x - this.width / 2) * scale, (y - this.height / 2) * scale, 0]);
  }

  /** @param {number} x @param {number} y @param {Vector} pivot Stays at its pixel. */
  orbit(x, y, pivot) {
    const [right, down, depth] = this.toView(pivot);
    this.yaw -= x * RADIANS_PER_PIXEL;
    this.pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.pitch + y * RADIANS_PER_PIXEL));
    this.eye = this.#moved(pivot, [-right, -down, -depth]);
    this.distance = depth;
  }

  /** @param {number} x @param {number} y @param {Vector} anchor Follows the pointer. */
  pan(x, y, anchor) {
    this.distance = this.toView(anchor)[2];
    const scale = -this.distance / this.focal;
    this.eye = this.#moved(this.eye, [x * scale, y * scale, 0]);
  }

  /** @param {number} factor @param {Vector} anchor Stays at its pixel. */
  zoom(factor, anchor) {
    const depth = this.toView(anchor)[2];
    this.distance = Math.max(MIN_DISTANCE, Math.min(MAX_DISTANCE, depth * factor));
    this.eye = add(anchor, add(this.eye, anchor, -1), this.distance / depth);
  }

  /** @param {Vector} target @param {number} distance */
  lookAt(target, distance) {
    this.eye = add(target, this.axes[2], -distance);
    this.distance = distance;
  }

  /** @param {Vector[]} sample Fills the picture with all but its stray points. */
  fit(sample) {
    const range = (/** @type {number[]} */ values) => quantiles(values, [0.001, 0.999]);
    const middle = (/** @type {number[]} */ values) => range(values).reduce((low, high) => (low + high) / 2);
    let [x, y, z] = [0, 1, 2].map((axis) => middle(sample.map((point) => point[axis])));
    // What is near looks larger, so the middle of the points is not that of their picture.
    for (let round = 0; round < 3; round++) {
      this.lookAt([x, y, z], 0);
      const needed = sample.map((point) => {
        const [right, down, depth] = this.toView(point);
        return 2.1 * this.focal * Math.max(Math.abs(right) / this.width, Math.abs(down) / this.height) - depth;
      });
      const [most, all] = quantiles(needed, [0.99, 1]);
      this.lookAt([x, y, z], Math.max(Math.min(all, 1.2 * most), 0.5));
      const pixels = sample.map((point) => this.project(point)).filter((pixel) => pixel[2] > 0);
      [x, y, z] = this.unproject(middle(pixels.map((pixel) => pixel[0])), middle(pixels.map((pixel) => pixel[1])));
    }
  }

  /** @param {Vector[]} sample Looks across its longest direction, a little from the side. */
  face(sample) {
    const [x, y] = [0, 1].map(
      (axis) =>
        quantiles(
          sample.map((point) => point[axis]),
          [0.5],
        )[0],
    );
    let [cosine, sine] = [0, 0];
    for (const point of sample) {
      const angle = Math.atan2(point[1] - y, point[0] - x);
      cosine += Math.cos(2 * angle);
      sine += Math.sin(2 * angle);
    }
    this.yaw = Math.atan2(sine, cosine) / 2 + 1.05;
    this.pitch = 0.72;
  }
}
