// How many points this machine can draw: many on a graphics card, and few in software or over a remote desktop.

/** In milliseconds: how long a frame may take while the camera moves, and when it rests. */
const FRAME = { moving: 40, resting: 500 };
const MIN_POINTS = { moving: 1e5, resting: 1e6 };
const MAX_POINTS = 3e6;

export class Pace {
  /** Points per millisecond. */
  #rate = 1e4;
  #isMeasuring = false;
  #nextInterim = 0;

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
  }

  /** @param {"moving" | "resting"} state @returns {number} The points to draw in all panes. */
  budget(state) {
    return Math.max(MIN_POINTS[state], Math.min(MAX_POINTS, this.#rate * FRAME[state]));
  }

  /** Whether there is time to draw what has arrived, while more is on its way. */
  get allowsInterim() {
    return !this.#isMeasuring && performance.now() > this.#nextInterim;
  }

  /** @param {number} points Times the frame that has just been sent with so many. */
  async measure(points) {
    const { gl } = this;
    const fence = this.#isMeasuring ? null : gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (!fence) return;
    this.#isMeasuring = true;
    gl.flush();
    const start = performance.now();
    do await new Promise((done) => setTimeout(done, 4));
    while (gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED);
    gl.deleteSync(fence);
    const time = performance.now() - start;
    // A frame of few points shows only the fixed costs, and one slow frame may be chance.
    if (points > MIN_POINTS.moving / 2) this.#rate = Math.max(points / time, this.#rate / 8);
    this.#nextInterim = start + 5 * time;
    this.#isMeasuring = false;
  }
}
